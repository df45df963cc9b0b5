#cloud-config
# A worker takes its time from the manager alone, so the two agree with or without the internet.
write_files:
  - path: /etc/chrony/chrony.conf
    content: |
      server {{managerAddress}} iburst maxpoll 6
      # Follow at once whenever the manager's clock jumps.
      makestep 1 -1
      driftfile /var/lib/chrony/chrony.drift
      rtcsync

#cloud-config
# The manager is the cluster's clock.
write_files:
  - path: /etc/chrony/chrony.conf
    content: |
      pool pool.ntp.org iburst
      # With no internet, serve this machine's own time: that the nodes agree matters most.
      local stratum 10
      allow {{subnet}}
      # The internet may return days after a boot, and slewing away an hour takes half a day.
      makestep 1 -1
      driftfile /var/lib/chrony/chrony.drift
      rtcsync

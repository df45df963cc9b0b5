#cloud-config
# What every node gets. `fuzzyscale cluster flash` fills in the names in double braces, and appends the lists of
# manager.yml or worker.yml, and of wifi.yml.
hostname: "{{hostname}}"
manage_etc_hosts: true
timezone: "{{timezone}}"

users:
  - name: "{{user}}"
    # A group named after the user may exist already, as admin and operator do, and useradd would then fail.
    primary_group: users
    groups: adm
    shell: /bin/bash
    sudo: ALL=(ALL) NOPASSWD:ALL
    lock_passwd: true
    ssh_authorized_keys: "{{sshKeys}}"
ssh_pwauth: false
disable_root: true
# A card that is given new files stays the host that SSH clients know.
ssh_deletekeys: false

write_files:
  # sshd keeps the first value that it reads, so this file sorts before the image's own.
  - path: /etc/ssh/sshd_config.d/00-fuzzyscale.conf
    content: |
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      PermitRootLogin no

  - path: /etc/systemd/journald.conf.d/90-fuzzyscale.conf
    content: |
      [Journal]
      SystemMaxUse=32M
      RuntimeMaxUse=16M

  # Docker's default keeps a container's log without limit.
  - path: /etc/docker/daemon.json
    content: |
      { "log-driver": "local", "log-opts": { "max-size": "5m", "max-file": "2" } }

  # A Pi has no clock battery, and to a clock in the past the swarm's certificates are not valid yet.
  - path: /etc/systemd/system/fuzzyscale-clock.service
    content: |
      [Unit]
      Description=Save the time, which systemd starts from at the next boot

      [Service]
      ExecStart=/bin/sh -c 'while touch /usr/lib/clock-epoch; do sleep 60; done'
      Restart=always
      RestartSec=60

      [Install]
      WantedBy=multi-user.target

  # cloud-init's own `packages` tries once, perhaps before the clock is right or the internet is there.
  - path: /etc/systemd/system/fuzzyscale-packages.service
    content: |
      [Unit]
      Description=Install Avahi and chrony, trying until it has worked once
      Wants=network-online.target
      After=network-online.target
      ConditionPathExists=!/var/lib/fuzzyscale-packages.done

      [Service]
      Type=exec
      ExecStart=/usr/local/sbin/fuzzyscale-packages
      Restart=on-failure
      RestartSec=30

      [Install]
      WantedBy=multi-user.target

  - path: /usr/local/sbin/fuzzyscale-packages
    permissions: "0755"
    content: |
      #!/bin/sh
      set -eu
      # The chrony.conf that is there already is the one to keep.
      export DEBIAN_FRONTEND=noninteractive UCF_FORCE_CONFFOLD=1
      # A power cut may have ended an earlier try halfway.
      dpkg --force-confold --configure -a
      apt-get update
      apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-confold avahi-daemon chrony
      systemctl enable avahi-daemon chrony
      systemctl restart avahi-daemon chrony
      sync
      touch /var/lib/fuzzyscale-packages.done

runcmd:
  - [rm, -f, /var/lib/fuzzyscale-packages.done]
  - [systemctl, daemon-reload]
  - [systemctl, restart, systemd-journald]
  - [systemctl, enable, --now, --no-block, fuzzyscale-clock.service, fuzzyscale-packages.service]

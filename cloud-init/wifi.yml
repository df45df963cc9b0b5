#cloud-config
# Raspberry Pi OS ships with its radio off, in the kernel and in NetworkManager. Ubuntu Server has neither program.
runcmd:
  - if command -v rfkill; then rfkill unblock wifi; fi
  - if command -v nmcli; then nmcli radio wifi on; fi

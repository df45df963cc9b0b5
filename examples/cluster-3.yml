# The paper's small cluster: three Pis on a switch. Put in your own key and addresses; docs/cluster.md has the keys.
version: 1

user: ops
sshKeys:
  - YOUR PUBLIC KEY

network:
  subnet: 192.168.1.0/24
  gateway: 192.168.1.1

nodes:
  - { name: manager, role: manager, address: 192.168.1.50 }
  - { name: worker-1 }
  - { name: worker-2 }

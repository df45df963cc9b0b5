# The paper's large cluster: eight Pis, here with fixed addresses and a login for a camera.
# Put in your own key and addresses; docs/cluster.md has the keys.
version: 1

user: ops
sshKeys:
  - YOUR PUBLIC KEY

timezone: Europe/Rome

network:
  subnet: 192.168.1.0/24
  gateway: 192.168.1.1

nodes:
  - { name: manager, role: manager, address: 192.168.1.50 }
  - { name: worker-1, address: 192.168.1.51 }
  - { name: worker-2, address: 192.168.1.52 }
  - { name: worker-3, address: 192.168.1.53 }
  - { name: worker-4, address: 192.168.1.54 }
  - { name: worker-5, address: 192.168.1.55 }
  - { name: worker-6, address: 192.168.1.56 }
  - { name: worker-7, address: 192.168.1.57 }

mqtt:
  users:
    - name: camera-1
      publish: [cameras/camera-1/#]
      subscribe: [cameras/commands]

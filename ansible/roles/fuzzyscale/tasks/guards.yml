# Every node tests the manager, so that all of them stop.
- name: Require that no other run is at work
  ansible.builtin.fail:
    msg: Another `cluster up`, `down` or `restore` is at work on {{ fuzzyscale_manager }}. Wait for it, or interrupt it.
  when: fuzzyscale_swarm.busy

- name: Require the kernel's part of overlay networks
  ansible.builtin.fail:
    msg: >-
      The kernel of {{ fuzzyscale_manager if fuzzyscale_found.vxlan else inventory_hostname }} has no vxlan module, and
      Swarm's networks need it. On Ubuntu 22.04, run `sudo apt install linux-modules-extra-raspi` there and reboot.
      After an upgrade of the kernel, a reboot is enough.
  when: not (fuzzyscale_found.vxlan and fuzzyscale_swarm.vxlan)

- name: Require that a restore has finished
  ansible.builtin.fail:
    msg: >-
      A restore on {{ fuzzyscale_manager }} was cut short. Run `cluster restore` again, or write a new card to start
      without the backup.
  when: fuzzyscale_swarm.restoring

- name: Leave a foreign gateway, broker or Prometheus alone
  ansible.builtin.fail:
    msg: >-
      This swarm already runs {{ fuzzyscale_foreign | join(', ') }}. Add only the daemon and agents, with --network,
      --broker and --config, or first remove those services with `docker service rm`.
  when: fuzzyscale_foreign | length > 0 and not fuzzyscale_only_daemon

- name: Require that no function has the name of a service of the stack
  ansible.builtin.fail:
    msg: >-
      The function {{ fuzzyscale_clashes | join(', ') }} has the name of a service of the stack, and would get its calls.
      Deploy it under another name, and remove it with `docker service rm`.
  vars:
    fuzzyscale_clashes: "{{ fuzzyscale_swarm.functions | select('in', fuzzyscale_compose.services) | list }}"
  when: fuzzyscale_clashes | length > 0 and not fuzzyscale_only_daemon

- name: Require a swarm that the manager manages
  ansible.builtin.fail:
    msg: >-
      {{ fuzzyscale_manager }} is in a swarm that it does not manage, or that is locked. Repair that, or run
      `docker swarm leave` on it.
  when: fuzzyscale_swarm.swarm.LocalNodeState != 'inactive' and not fuzzyscale_swarm.swarm.ControlAvailable

- name: Require MQTT users that can have a secret of their own
  ansible.builtin.fail:
    msg: >-
      Rename the MQTT user {{ fuzzyscale_misnamed | join(', ') }}. The names traffic, node and fleet are the stack's,
      and Swarm allows up to 50 letters, digits and _ . - here.
  vars:
    fuzzyscale_misnamed: "{{ fuzzyscale_mqtt_users | map(attribute='name') | reject('match', '(?!(traffic|node|fleet)$)[\\w.-]{1,50}$') | list }}"
  when: fuzzyscale_misnamed | length > 0

# A node that names our manager was removed earlier, or has outlived the manager's card. That one may join afresh.
- name: Leave another swarm's node alone
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }} belongs to another swarm. To move it, run `docker swarm leave` on it."
  when:
    - not fuzzyscale_is_member
    - fuzzyscale_known_managers | length > 0
    - fuzzyscale_address ~ ':2377' not in fuzzyscale_known_managers

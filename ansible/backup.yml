- name: Back the manager up
  hosts: swarm_manager
  gather_facts: false
  become: true
  tasks:
    - name: Back the manager up
      ansible.builtin.import_role:
        name: fuzzyscale
        tasks_from: backup

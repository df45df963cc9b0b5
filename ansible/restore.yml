- name: Put a backup on a new manager
  hosts: swarm_manager
  gather_facts: false
  become: true
  tasks:
    - name: Put a backup on a new manager
      ansible.builtin.import_role:
        name: fuzzyscale
        tasks_from: restore

- name: Bring the cluster up
  ansible.builtin.import_playbook: up.yml

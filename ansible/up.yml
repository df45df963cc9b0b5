- name: Bring the cluster up
  hosts: swarm_manager:swarm_workers
  gather_facts: false
  become: true
  tasks:
    - name: Bring the cluster up
      ansible.builtin.import_role:
        name: fuzzyscale
        tasks_from: up

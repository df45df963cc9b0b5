- name: Take the stack down
  hosts: swarm_manager
  gather_facts: false
  become: true
  tasks:
    - name: Take the stack down
      ansible.builtin.import_role:
        name: fuzzyscale
        tasks_from: down

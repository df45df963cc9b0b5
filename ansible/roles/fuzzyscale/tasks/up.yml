- name: Look at the nodes
  ansible.builtin.import_tasks: look.yml

- name: Require the manager
  ansible.builtin.fail:
    msg: The manager {{ fuzzyscale_manager }} did not answer, so nothing was changed. Check its power and address, and run this again.
  when: fuzzyscale_manager not in ansible_play_hosts

- name: Refuse what would harm something that runs already
  ansible.builtin.import_tasks: guards.yml

- name: Install the engine
  ansible.builtin.import_tasks: engine.yml

- name: Require an engine that the stack runs on
  ansible.builtin.fail:
    msg: "{{ fuzzyscale_manager }} has Docker {{ fuzzyscale_swarm.version }}, and the stack needs 25 or later. Upgrade it."
  when: not fuzzyscale_only_daemon and not fuzzyscale_is_recent

- name: Work out the changes
  ansible.builtin.import_tasks: plan.yml

- name: Make the changes
  when: not ansible_check_mode
  block:
    - name: Form the swarm
      ansible.builtin.import_tasks: swarm.yml

    - name: Build the images
      ansible.builtin.import_tasks: images.yml

    - name: Deploy
      ansible.builtin.import_tasks: stack.yml
      when: fuzzyscale_is_manager

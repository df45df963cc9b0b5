- name: Look at the manager
  ansible.builtin.import_tasks: look.yml

- name: Install the engine
  ansible.builtin.import_tasks: engine.yml

- name: Send the backup
  ansible.builtin.copy:
    src: "{{ fuzzyscale_backup }}"
    dest: /var/lib/fuzzyscale-restore.tar.gz
    mode: "0600"

- name: Unpack it
  ansible.builtin.script: restore.sh /var/lib/fuzzyscale-restore.tar.gz
  changed_when: true

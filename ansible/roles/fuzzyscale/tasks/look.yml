- name: Look at the node
  ansible.builtin.script: look.sh {{ 4 * fuzzyscale_health_interval | int }}
  register: fuzzyscale_look
  check_mode: false
  changed_when: false

- name: Note what is there
  ansible.builtin.set_fact:
    fuzzyscale_found: "{{ fuzzyscale_look.stdout | from_json }}"

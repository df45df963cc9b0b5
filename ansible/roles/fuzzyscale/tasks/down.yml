- name: Remove the stack's services and the traffic functions
  ansible.builtin.script: down.sh {{ fuzzyscale_functions | join(' ') }}
  register: fuzzyscale_down
  changed_when: fuzzyscale_down.stdout | trim != ''

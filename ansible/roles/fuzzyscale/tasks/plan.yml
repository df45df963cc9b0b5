# By content, so that the same release always has the same tag and a rebuilt one never does.
- name: Name the images
  ansible.builtin.set_fact:
    fuzzyscale_tag: "{{ (lookup('pipe', fuzzyscale_checksums) | hash('sha256'))[:12] }}"
  vars:
    fuzzyscale_checksums: >-
      cd {{ fuzzyscale_package | quote }} && sums=$(find {{ fuzzyscale_image_files | join(' ') }} -type f -exec cksum {} +)
      && echo "$sums" | LC_ALL=C sort
  when: fuzzyscale_is_manager

- name: Share the name
  ansible.builtin.set_fact:
    fuzzyscale_tag: "{{ hostvars[fuzzyscale_manager].fuzzyscale_tag }}"

- name: Describe the release
  ansible.builtin.set_fact:
    fuzzyscale_release:
      script: "{{ lookup('template', 'release.sh.j2') }}"
      secrets: "{{ fuzzyscale_stack.secrets | list }}"
      services: "{{ ['fuzzyscale_'] | product(fuzzyscale_stack.services) | map('join') | list }}"
  when: fuzzyscale_is_manager

- name: List the changes
  ansible.builtin.debug:
    msg: "{{ fuzzyscale_changes }}"
  vars:
    fuzzyscale_changes: "{{ (lookup('template', 'changes.j2') or '').splitlines() }}"
  when: fuzzyscale_changes | length > 0
  changed_when: ansible_check_mode

# It will hold the secrets, so it is private before its first byte arrives.
- name: Make room for the backup
  ansible.builtin.shell:
    cmd: |
      [ ! -e {{ fuzzyscale_backup | quote }} ] || { echo "The file exists already; choose another name." >&2; exit 1; }
      rm -f {{ fuzzyscale_backup | quote }}.fuzzyscale-part && umask 077 && : >{{ fuzzyscale_backup | quote }}.fuzzyscale-part
  delegate_to: localhost
  become: false
  changed_when: true

- name: Take the backup
  block:
    - name: Pack the secrets, the settings, the knowledge and the history
      ansible.builtin.script: backup.sh
      register: fuzzyscale_packed
      changed_when: true

    # Under sudo, Ansible would read the whole file into the manager's memory.
    - name: Fetch the archive
      ansible.builtin.fetch:
        src: "{{ fuzzyscale_packed.stdout | trim }}"
        dest: "{{ fuzzyscale_backup }}.fuzzyscale-part"
        flat: true
      become: false

    - name: Give it its name
      ansible.builtin.command:
        argv: [mv, "{{ fuzzyscale_backup }}.fuzzyscale-part", "{{ fuzzyscale_backup }}"]
      delegate_to: localhost
      become: false
      changed_when: true

  always:
    - name: Remove an unfinished file
      ansible.builtin.file:
        path: "{{ fuzzyscale_backup }}.fuzzyscale-part"
        state: absent
      delegate_to: localhost
      become: false

    - name: Remove the manager's copy
      ansible.builtin.file:
        path: /var/lib/fuzzyscale-backup
        state: absent

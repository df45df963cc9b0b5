- name: Drain and remove the nodes that are no longer listed
  ansible.builtin.script: remove-node.sh {{ item.id }}
  loop: "{{ fuzzyscale_surplus }}"
  loop_control:
    label: "{{ item.label }}"
  changed_when: true

- name: Create the secrets
  ansible.builtin.script: secrets.sh {{ 'require' if fuzzyscale_only_daemon else 'generate' }} {{ fuzzyscale_missing_secrets | map('quote') | join(' ') }}
  when: fuzzyscale_missing_secrets | length > 0
  changed_when: true

- name: Deploy the stack
  when: fuzzyscale_must_deploy
  block:
    - name: Write the release
      ansible.builtin.command:
        cmd: sh -e
        stdin: |
          umask 077
          mkdir -p /var/lib/fuzzyscale/releases/{{ fuzzyscale_revision }}
          cd /var/lib/fuzzyscale/releases/{{ fuzzyscale_revision }}
          {{ fuzzyscale_release.script }}
      changed_when: true

    - name: Deploy it and wait until it is healthy, which takes some minutes
      ansible.builtin.script: deploy.sh {{ fuzzyscale_revision }} {{ fuzzyscale_health_tries }} {{ fuzzyscale_health_interval }}
      changed_when: true

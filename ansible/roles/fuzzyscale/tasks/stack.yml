- name: Remove the nameless nodes that slow joins leave behind
  ansible.builtin.script: remove-nameless.sh
  register: fuzzyscale_nameless
  changed_when: fuzzyscale_nameless.stdout | trim != ''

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

- name: Write the release
  ansible.builtin.command:
    cmd: sh -e
    stdin: |
      umask 077
      mkdir -p /var/lib/fuzzyscale/releases/{{ fuzzyscale_revision }}
      cd /var/lib/fuzzyscale/releases/{{ fuzzyscale_revision }}
      {{ fuzzyscale_release.script }}
  when: fuzzyscale_must_deploy
  changed_when: true

- name: Deploy what has changed and wait until all is healthy, which takes some minutes
  ansible.builtin.script: >-
    deploy.sh {{ 'deploy' if fuzzyscale_must_deploy else 'check' }} {{ fuzzyscale_revision }}
    {{ fuzzyscale_health_tries }} {{ fuzzyscale_health_interval }}
  register: fuzzyscale_deployed
  changed_when: fuzzyscale_must_deploy
  failed_when: false

- name: Say what is wrong
  ansible.builtin.fail:
    msg: "{{ fuzzyscale_deployed.stdout_lines | default([]) | select | list or fuzzyscale_deployed.stderr | default(fuzzyscale_deployed) }}"
  when: fuzzyscale_deployed.rc | default(1) != 0

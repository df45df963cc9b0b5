# Its output holds the token. Swarm's own pool begins at 10.0.0.0/24, where many home networks are.
- name: Start a swarm
  ansible.builtin.shell: >-
    docker swarm init --advertise-addr {{ fuzzyscale_address | quote }}
    --default-addr-pool 10.{{ 214 if fuzzyscale_address.startswith('10.213.') else 213 }}.0.0/16 >/dev/null
  when: fuzzyscale_is_manager and not fuzzyscale_is_member
  changed_when: true

- name: Join the swarm
  when: not fuzzyscale_is_manager and not fuzzyscale_is_member
  block:
    - name: Ask the manager for the token
      ansible.builtin.command: docker swarm join-token -q worker
      delegate_to: "{{ fuzzyscale_manager }}"
      register: fuzzyscale_token
      changed_when: false
      no_log: true

    - name: Join
      ansible.builtin.shell:
        cmd: |
          set -- {{ fuzzyscale_address | quote }}:2377 {{ fuzzyscale_join_tries }} {{ fuzzyscale_health_interval }}
          {{ lookup('file', 'join.sh') }}
        executable: /bin/bash
        stdin: "{{ fuzzyscale_token.stdout }}"
      register: fuzzyscale_join
      changed_when: true
      failed_when: false
      no_log: true

    - name: Say why the node did not join
      ansible.builtin.fail:
        msg: "{{ fuzzyscale_join.stderr }}"
      when: fuzzyscale_join.rc != 0

- name: Mark the node as one of this cluster
  when: not fuzzyscale_is_labelled
  block:
    - name: Read the node's id
      ansible.builtin.command: docker info --format '{{ fuzzyscale_id_format }}'
      vars:
        fuzzyscale_id_format: !unsafe "{{.Swarm.NodeID}}"
      register: fuzzyscale_id
      changed_when: false

    - name: Label the node
      ansible.builtin.command: docker node update --label-add fuzzyscale.node={{ inventory_hostname | quote }} {{ fuzzyscale_id.stdout }}
      delegate_to: "{{ fuzzyscale_manager }}"
      # Swarm refuses this while the new node's own first report crosses it.
      register: fuzzyscale_label
      until: fuzzyscale_label is succeeded
      changed_when: true

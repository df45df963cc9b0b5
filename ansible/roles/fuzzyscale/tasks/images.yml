# Each node builds its own: that only copies files, suits any mix of CPUs, and needs no Docker on the user's computer.
- name: Build this release's images
  when: fuzzyscale_lacks_images
  block:
    - name: Send the files
      ansible.builtin.shell:
        cmd: |
          set -eo pipefail
          # A folder of its own, since the build of an interrupted run may still be going.
          cd "$(mktemp -d -t fuzzyscale-build.XXXXXX)"
          base64 -d | tar -xz --no-same-owner
          chmod -R a+rX .
          pwd
        executable: /bin/bash
        stdin: "{{ lookup('pipe', fuzzyscale_pack) }}"
      vars:
        fuzzyscale_pack: COPYFILE_DISABLE=1 tar -czf - -C {{ fuzzyscale_package | quote }} {{ fuzzyscale_image_files | join(' ') }} | base64
      register: fuzzyscale_sent
      changed_when: true

    - name: Build
      ansible.builtin.script: >-
        build.sh {{ fuzzyscale_sent.stdout | quote }} {{ fuzzyscale_local }} {{ fuzzyscale_tag }} '{{ fuzzyscale_swarm.tag }}'
        {{ fuzzyscale_functions | join(' ') }}
      changed_when: true

# Each node builds its own: that only copies files, suits any mix of CPUs, and needs no Docker on the user's computer.
- name: Build this release's images
  when: fuzzyscale_lacks_images
  block:
    - name: Send the files
      ansible.builtin.shell:
        cmd: |
          set -eo pipefail
          rm -rf /var/lib/fuzzyscale/build
          mkdir -p /var/lib/fuzzyscale/build
          base64 -d | tar -xz --no-same-owner -C /var/lib/fuzzyscale/build
          chmod -R a+rX /var/lib/fuzzyscale/build
        executable: /bin/bash
        stdin: "{{ lookup('pipe', fuzzyscale_pack) }}"
      vars:
        fuzzyscale_pack: COPYFILE_DISABLE=1 tar -czf - -C {{ fuzzyscale_package | quote }} {{ fuzzyscale_image_files | join(' ') }} | base64
      changed_when: true

    - name: Build
      ansible.builtin.script: build.sh {{ fuzzyscale_tag }} '{{ fuzzyscale_swarm.tag }}' {{ fuzzyscale_functions | join(' ') }}
      changed_when: true

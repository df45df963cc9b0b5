- name: Install Docker from the distribution
  tags: engine
  when: not fuzzyscale_found.arch and not ansible_check_mode
  block:
    # On a first boot, cloud-init's own installation may hold apt's locks for minutes.
    - name: Install docker.io
      ansible.builtin.apt:
        name: docker.io
        update_cache: true
        # Debian 13 only recommends the client.
        install_recommends: true
        lock_timeout: 300
      register: fuzzyscale_apt
      until: fuzzyscale_apt is succeeded
      retries: 5
      delay: 30

    - name: Start Docker, now and at each boot
      ansible.builtin.systemd:
        name: docker
        state: started
        enabled: true

    - name: Look again
      ansible.builtin.import_tasks: look.yml

# By default the engine gets no more of a busy CPU than any one container. While the stack starts on a slow node, it
# then misses Swarm's heartbeats, the node counts as down, and all its tasks start again.
# containerd keeps its weight: with more, it starts health checks faster than the containers finish them.
- name: Put Docker before its containers # noqa: command-instead-of-module
  tags: engine
  ansible.builtin.command:
    cmd: systemctl set-property docker.service CPUWeight=2000
    creates: /etc/systemd/system.control/docker.service.d/50-CPUWeight.conf
    removes: /lib/systemd/system/docker.service

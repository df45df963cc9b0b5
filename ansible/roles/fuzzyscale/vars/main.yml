fuzzyscale_manager: "{{ groups.swarm_manager[0] }}"
fuzzyscale_is_manager: "{{ inventory_hostname == fuzzyscale_manager }}"
fuzzyscale_functions: [gatherer, decision, calc, metrics, fuzzy]
fuzzyscale_image_files: [Dockerfile, package.json, dist, functions/Dockerfile, functions/stack.yml]

# Swarm tries to pull a tagged image before it starts each task, and waits for the outcome even if the node has the
# image. Nothing can listen on port 0, so under this prefix the attempt ends at once, with or without the internet.
fuzzyscale_local: 127.0.0.1:0/

# What look.sh found on a node is its fuzzyscale_found.
fuzzyscale_swarm: "{{ hostvars[fuzzyscale_manager].fuzzyscale_found }}"

fuzzyscale_is_recent: "{{ (fuzzyscale_swarm.version or '25').split('.')[0] | int >= 25 }}"
fuzzyscale_is_member: "{{ fuzzyscale_found.swarm.NodeID in fuzzyscale_swarm.nodes | map(attribute='id') }}"
fuzzyscale_known_managers: "{{ (fuzzyscale_found.swarm.RemoteManagers or []) | map(attribute='Addr') | list }}"
fuzzyscale_lacks_images: >-
  {{ fuzzyscale_images | product([fuzzyscale_tag]) | map('join', ':') | difference(fuzzyscale_found.images) | length > 0 }}
fuzzyscale_images: >-
  {{ [fuzzyscale_local ~ 'fuzzyscale'] + [fuzzyscale_local ~ 'fuzzyscale-'] | product(fuzzyscale_functions) | map('join') | list }}
fuzzyscale_is_labelled: >-
  {{ fuzzyscale_found.swarm.NodeID in fuzzyscale_swarm.nodes | selectattr('label', '==', inventory_hostname) | map(attribute='id') }}

# Of the nodes that have a name, only those with our label are ever removed: those that left the inventory, and the
# former selves of those that join afresh. A node that is listed but did not answer stays.
fuzzyscale_answered: "{{ ansible_play_hosts_all | map('extract', hostvars) | selectattr('fuzzyscale_found', 'defined') | list }}"
fuzzyscale_silent: "{{ groups.all | difference(fuzzyscale_answered | map(attribute='inventory_hostname') | list) }}"
fuzzyscale_surplus: >-
  {{ fuzzyscale_swarm.nodes | selectattr('label') | rejectattr('label', 'in', fuzzyscale_silent)
     | rejectattr('id', 'in', fuzzyscale_answered | map(attribute='fuzzyscale_found.swarm.NodeID') | list) | list }}

# The manager remembers these, so that a run without them does not undo an earlier one.
fuzzyscale_settings:
  version: 1
  config: "{{ lookup('file', fuzzyscale_config) if fuzzyscale_config is defined else fuzzyscale_swarm.settings.config | default('') }}"
  network: "{{ fuzzyscale_network | default(fuzzyscale_swarm.settings.network | default('')) }}"
  broker: "{{ fuzzyscale_broker | default(fuzzyscale_swarm.settings.broker | default('')) }}"
fuzzyscale_only_daemon: "{{ fuzzyscale_settings.network != '' }}"

fuzzyscale_foreign: >-
  {{ fuzzyscale_swarm.services | rejectattr('Name', 'match', 'fuzzyscale_')
     | selectattr('Image', 'search', '(openfaas/gateway|(^|[/-])mosquitto|(^|/)prometheus)([:@]|$)') | map(attribute='Name') | list }}

fuzzyscale_user_secrets: "{{ fuzzyscale_mqtt_users | map(attribute='name') | map('regex_replace', '^(.+)$', 'mqtt-\\1-password') | list }}"
fuzzyscale_compose: "{{ lookup('file', fuzzyscale_package ~ '/docker-compose.yml') | from_yaml }}"
# The images that are not built on the nodes. All of them run on the manager.
fuzzyscale_pulled: "{{ fuzzyscale_compose.services.values() | map(attribute='image') | reject('search', 'fuzzyscale:') | list }}"
fuzzyscale_stack: "{{ lookup('template', 'daemon-only.yml.j2' if fuzzyscale_only_daemon else 'full.yml.j2') | from_yaml }}"
fuzzyscale_missing_secrets: "{{ fuzzyscale_release.secrets | reject('in', fuzzyscale_swarm.secrets) | list }}"
fuzzyscale_revision: "{{ (fuzzyscale_release.script | hash('sha256'))[:12] }}"
fuzzyscale_must_deploy: >-
  {{ fuzzyscale_swarm.revision != fuzzyscale_revision
     or fuzzyscale_release.services | difference(fuzzyscale_swarm.services | map(attribute='Name') | list) | length > 0 }}

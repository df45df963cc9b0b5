# docs/cluster.md describes these.
fuzzyscale_package: "{{ playbook_dir | dirname }}"
fuzzyscale_address: "{{ hostvars[fuzzyscale_manager].ansible_host }}"
fuzzyscale_timezone: UTC
fuzzyscale_mqtt_users: []
fuzzyscale_async: false
fuzzyscale_health_interval: 5
fuzzyscale_health_tries: 180
fuzzyscale_join_tries: 60

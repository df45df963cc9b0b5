# The Swarm stack. docs/cluster.md has the steps, the variables and the secrets that it expects:
#   TAG=1 docker stack deploy --resolve-image never -c docker-compose.yml fuzzyscale
#
# Memory is limited but not reserved. A waiting function could take a reservation while its owner restarts, and
# Prometheus or the daemon would then never be placed again.
version: "3.8"

x-service: &service
  networks: [functions]
  logging:
    driver: local
    options: { max-size: 2m, max-file: "2" }

# With no limit on attempts, so that everything comes back after any number of power cuts.
x-restart: &restart
  condition: any
  delay: 5s

x-on-manager: &on-manager
  restart_policy: *restart
  placement:
    constraints: [node.role == manager]

# Swarm hides a task from DNS until its first success, and replaces it after the last retry. So each check asks only
# the service itself, never one that it depends on.
# Every check starts a process in a container. On a slow node that takes seconds, and after a power cut all services
# start at once and take minutes. Until its first success, Docker 27 and later ask every 5 s. `cluster up` gets the same
# from 25 and 26 with start_interval, which this file's version lacks; files that are added with -c must match that.
x-check: &check
  interval: 30s
  timeout: 30s
  # A busy service misses a few, and replacing it would lose its calls and make the node busier still.
  retries: 6
  start_period: 10m

services:
  gateway:
    <<: *service
    # From 0.26.4 on, gateways stop at five replicas.
    image: ghcr.io/openfaas/gateway:0.25.5
    ports:
      - { target: 8080, published: 8080, mode: host }
    environment:
      functions_provider_url: http://provider:8080/
      # The provider's router picks the replica, and relays to deployed functions only.
      direct_functions: "false"
      # The router holds such a call, and starts a replica.
      scale_from_zero: "false"
      basic_auth: "true"
      auth_proxy_url: http://basic-auth-plugin:8080/validate
      secret_mount_path: /run/secrets/
      faas_prometheus_host: prometheus
      upstream_timeout: 60s
      read_timeout: 65s
      write_timeout: 65s
      GOMEMLIMIT: 60MiB
    secrets: [basic-auth-user, basic-auth-password]
    healthcheck:
      <<: *check
      # /healthz on port 8080 is the provider's.
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8082/healthz"]
    deploy:
      <<: *on-manager
      resources: { limits: { memory: 80M } }

  basic-auth-plugin:
    <<: *service
    image: ghcr.io/openfaas/basic-auth:0.25.5
    environment:
      secret_mount_path: /run/secrets/
    secrets: [basic-auth-user, basic-auth-password]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/health"]
    deploy:
      <<: *on-manager
      resources: { limits: { memory: 16M } }

  provider:
    <<: *service
    image: &fuzzyscale ${REGISTRY:-}fuzzyscale:${TAG:?set it to the tag of the images that you built}
    command:
      - provider
      - --listen=0.0.0.0:8080
      - --user-file=/run/secrets/basic-auth-user
      - --password-file=/run/secrets/basic-auth-password
      # For one function, and twice that for all. The gateway takes about 70 MB with 1,000 calls open, and the router
      # must refuse calls before the gateway runs out of memory.
      - --max-calls=512
    # The socket's group has another number on each system.
    user: root
    secrets: [basic-auth-user, basic-auth-password]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
    # Longer than the gateway waits for a call.
    stop_grace_period: 70s
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
    deploy:
      <<: *on-manager
      # Every call passes through it, so the old one serves until the new one is healthy.
      update_config: { order: start-first, failure_action: rollback }
      rollback_config: { order: start-first }
      resources: { limits: { memory: 96M } }

  prometheus:
    <<: *service
    image: prom/prometheus:v2.53.5
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --web.listen-address=0.0.0.0:9090
      - --storage.tsdb.path=/prometheus
      # Calibration looks back 90 days.
      - --storage.tsdb.retention.time=100d
      - --storage.tsdb.retention.size=${PROMETHEUS_SIZE:-2GB}
      - --query.max-concurrency=4
    environment:
      GOMEMLIMIT: 120MiB
    configs:
      - { source: prometheus, target: /etc/prometheus/prometheus.yml }
      - { source: alerts, target: /etc/prometheus/alerts.yml }
    volumes:
      - prometheus:/prometheus
    stop_grace_period: 1m
    healthcheck:
      <<: *check
      # Not /-/ready: replaying the log after a power cut takes long, and a restart would begin it again.
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/healthy"]
    deploy:
      <<: *on-manager
      resources: { limits: { memory: 152M } }

  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0.22
    user: "1883:1883"
    command: [sh, /mosquitto/config/start.sh]
    ports:
      - { target: 1883, published: 1883, mode: host }
    configs:
      - { source: mosquitto-start, target: /mosquitto/config/start.sh }
      - { source: mosquitto, target: /mosquitto/config/mosquitto.conf }
      - { source: mosquitto-acl, target: /mosquitto/config/acl, uid: "1883", gid: "1883", mode: 0400 }
    secrets: [mqtt-traffic-password, mqtt-node-password, mqtt-fleet-password]
    healthcheck:
      <<: *check
      # A refusal (5) shows that the broker answers, and puts no password on a command line.
      test: [CMD-SHELL, "mosquitto_sub -L mqtt://127.0.0.1:1883/health -i health-check -E -W 25; [ $$? = 5 ]"]
    deploy:
      <<: *on-manager
      resources: { limits: { memory: 24M } }

  # Holds the images of `cluster deploy`.
  registry:
    <<: *service
    image: registry:2.8.3
    # Through the routing mesh, so that every node finds it at 127.0.0.1. Swarm cannot publish on that address alone.
    ports:
      - { target: 5000, published: 5000, mode: ingress }
    environment:
      REGISTRY_HTTP_ADDR: 0.0.0.0:5000
      REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY: /var/lib/registry
      REGISTRY_AUTH: htpasswd
      REGISTRY_AUTH_HTPASSWD_REALM: fuzzyscale
      REGISTRY_AUTH_HTPASSWD_PATH: /run/secrets/registry-htpasswd
      GOMEMLIMIT: 24MiB
    secrets: [registry-htpasswd]
    volumes:
      - registry:/var/lib/registry
    healthcheck:
      <<: *check
      # An empty page, and the only one without a login.
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:5000/"]
    deploy:
      <<: *on-manager
      # Each layer that is being pulled takes 4 MiB. `cluster up` raises this to 120M.
      resources: { limits: { memory: 40M } }

  daemon:
    <<: *service
    image: *fuzzyscale
    command: [run, --config, /etc/fuzzyscale/fuzzyscale.yml]
    environment:
      TZ: ${TZ:-UTC}
      # The rest fills in functions/stack.yml.
      REGISTRY: ${REGISTRY:-}
      TAG: ${TAG}
      PLACEMENT: ${PLACEMENT:-}
      DECISION_MODE: ${DECISION_MODE:-}
      MESSAGE_COST: ${MESSAGE_COST:-}
      GATEWAY_URL: http://gateway:8080
      MQTT_URL: mqtt://mosquitto:1883
      MQTT_USER: traffic
      MQTT_PASSWORD_FILE: /var/openfaas/secrets/mqtt-traffic-password
    configs:
      - { source: daemon, target: /etc/fuzzyscale/fuzzyscale.yml }
    secrets: [basic-auth-password, daemon-api-token, mqtt-node-password]
    volumes:
      - state:/home/node
    # It saves its knowledge when it stops, and an SD card can stall for seconds.
    stop_grace_period: 30s
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9470/healthz"]
    deploy:
      <<: *on-manager
      # Two daemons must never run at once.
      update_config: { order: stop-first, failure_action: rollback, monitor: 2m }
      resources: { limits: { memory: 128M } }

  # It listens on no port and so has no check here. The metric node_up tells whether it reports.
  agent:
    <<: *service
    image: *fuzzyscale
    hostname: "{{.Node.Hostname}}"
    command: [agent, --broker, "mqtt://mosquitto:1883", --user, node, --password-file, /run/secrets/mqtt-node-password]
    secrets: [mqtt-node-password]
    deploy:
      mode: global
      restart_policy: *restart
      resources: { limits: { memory: 64M } }

networks:
  functions:
    driver: overlay
    # The provider puts functions on the network with this label.
    labels: { openfaas: "true" }

volumes:
  prometheus:
  registry:
  state:

# Swarm cannot change a config, so an edited file needs a new name: deploy with a new REVISION.
configs:
  daemon:
    name: fuzzyscale-daemon-${REVISION:-1}
    file: stack/fuzzyscale.yml
  prometheus:
    name: fuzzyscale-prometheus-${REVISION:-1}
    file: stack/prometheus.yml
  alerts:
    name: fuzzyscale-alerts-${REVISION:-1}
    file: stack/alerts.yml
  mosquitto:
    name: fuzzyscale-mosquitto-${REVISION:-1}
    file: stack/mosquitto/mosquitto.conf
  mosquitto-acl:
    name: fuzzyscale-mosquitto-acl-${REVISION:-1}
    file: stack/mosquitto/acl
  mosquitto-start:
    name: fuzzyscale-mosquitto-start-${REVISION:-1}
    file: stack/mosquitto/start.sh

# Made by hand, so there is no default, and the names have no prefix that functions would need to know.
secrets:
  basic-auth-user: { external: true }
  basic-auth-password: { external: true }
  daemon-api-token: { external: true }
  mqtt-traffic-password: { external: true }
  mqtt-node-password: { external: true }
  mqtt-fleet-password: { external: true }
  registry-htpasswd: { external: true }

# The daemon of the stack. docs/configuration.md describes every key.
monitor:
  type: prometheus
  url: http://prometheus:9090

platform:
  type: openfaas
  # Not the gateway, which does not relay the route that tells the router each target's objective.
  url: http://provider:8080
  password: { file: /run/secrets/basic-auth-password }

deploy:
  stack: /app/functions/stack.yml

# Any function with the label fuzzyscale.slo.latency is a target too, and is read from the router's metrics.
discovery: {}

# To be told of faults and of spent error budgets. A user under the cluster file's mqtt.users may subscribe to the topic.
# notify:
#   webhook: { url: "https://HOST/PATH" }
#   mqtt: { url: "mqtt://mosquitto:1883", user: node, password: { file: /run/secrets/mqtt-node-password } }

# The provider tells what each node has, and the targets share it by these reservations: see docs/operations.md.
# The memory is each function's limit.
targets:
  - name: gatherer
    policy: fuzzy
    concurrency: 1
    slo: { latency: 2s }
    replicas: { min: 1, max: 8 }
    reservation: { memory: 128MiB, cpu: 0.5 }
    # Its messages come from the broker and never pass the router. This preset has their roundtrip time.
    metrics: { preset: traffic }

  - name: decision
    replicas: { min: 1, max: 4 }
    reservation: { memory: 128MiB }
    group: { leader: gatherer, defaultScale: 0.5 }

  - name: calc
    replicas: { min: 1, max: 7 }
    reservation: { memory: 128MiB, cpu: 0.5 }
    background: true

state:
  directory: /home/node/state

# For Prometheus. The stack does not publish this port.
api:
  listen: 0.0.0.0:9470
  # For pause, pin and resume.
  token: { file: /run/secrets/daemon-api-token }

# The paper's set-up: the gatherer follows the vehicles' messages, the decision function follows the
# gatherer, and calc gets what is left. docs/configuration.md describes every key.
monitor:
  type: prometheus
  url: http://prometheus:9090

platform:
  type: openfaas
  url: http://gateway:8080
  password: { file: /run/secrets/basic-auth-password }

deploy:
  stack: ../functions/stack.yml

targets:
  - name: gatherer
    policy: fuzzy
    slo: { latency: 2s }
    replicas: { min: 1, max: 8 }
    metrics: { preset: traffic }

  - name: decision
    replicas: { min: 1, max: 4 }
    group: { leader: gatherer, defaultScale: 0.5 }

  - name: calc
    replicas: { min: 1, max: 7 }
    group: { leader: gatherer, inverse: true }

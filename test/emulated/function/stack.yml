provider:
  name: openfaas
functions:
  whoami:
    lang: dockerfile
    handler: .
    image: whoami
    build_args: { VERSION: first }
    constraints: [node.role == worker]
    limits: { memory: 16Mi }
    environment: { max_inflight: "1" }
    labels:
      fuzzyscale.slo.latency: 15s
      fuzzyscale.replicas.max: "3"

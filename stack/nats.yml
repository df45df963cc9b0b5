# Adds /async-function/NAME to the stack:
#   docker stack deploy --resolve-image never -c docker-compose.yml -c stack/nats.yml fuzzyscale
version: "3.8"

x-service: &service
  networks: [functions]
  logging:
    driver: local
    options: { max-size: 2m, max-file: "2" }

services:
  gateway:
    environment:
      faas_nats_address: nats
      faas_nats_port: "4222"

  nats:
    <<: *service
    image: nats-streaming:0.25.6-alpine
    # The queue is in memory. Past the cap, the oldest calls are dropped.
    command: [--cluster_id, faas-cluster, --store, memory, --max_bytes, 8MB, --http_port, "8222"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/streaming/serverz"]
      interval: 30s
      timeout: 30s
      retries: 3
      start_period: 10m
    deploy:
      resources: { limits: { memory: 48M } }

  # It listens on no port and its image has no shell, so it has no check.
  queue-worker:
    <<: *service
    # The last one with an armv7 image.
    image: ghcr.io/openfaas/queue-worker:0.14.1
    environment:
      faas_nats_address: nats
      faas_gateway_address: gateway
      # Longer than the gateway's upstream_timeout, or a slow call would be made twice.
      ack_wait: 70s
    # The only signal on which it leaves the queue in good order.
    stop_signal: SIGINT
    deploy:
      resources: { limits: { memory: 32M } }

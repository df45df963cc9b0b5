# Adds /async-function/NAME to the stack, as `async: true` in a cluster file does:
#   docker stack deploy --prune --resolve-image never -c docker-compose.yml -c stack/nats.yml fuzzyscale
version: "3.8"

services:
  # It takes the provider for NATS, and restarts until that answers.
  gateway:
    environment:
      faas_nats_address: provider
      faas_nats_port: "4222"

  provider:
    environment:
      FUZZYSCALE_QUEUE: /queue
      FUZZYSCALE_QUEUE_LISTEN: 0.0.0.0:4222
    volumes:
      - queue:/queue

volumes:
  queue:

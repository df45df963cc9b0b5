# The traffic application; docs/traffic.md lists each function's settings. After `npm ci`, from the project's root:
#   REGISTRY=registry.example:5000/ faas-cli up -f functions/stack.yml
version: 1.0
provider:
  name: openfaas

configuration:
  copy:
    - dist/functions

functions:
  gatherer:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-gatherer:${TAG:-latest}
    build_args:
      FUNCTION: gatherer
    environment:
      mqtt_url: ${MQTT_URL:-mqtt://mosquitto:1883}
      gateway_url: ${GATEWAY_URL:-http://gateway:8080}
      decision_mode: ${DECISION_MODE:-inline}
      message_cost: ${MESSAGE_COST:-20ms}
      cost_mode: ${COST_MODE:-compute}

  decision:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-decision:${TAG:-latest}
    build_args:
      FUNCTION: decision

  calc:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-calc:${TAG:-latest}
    build_args:
      FUNCTION: calc

  metrics:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-metrics:${TAG:-latest}
    build_args:
      FUNCTION: metrics
    environment:
      mqtt_url: ${MQTT_URL:-mqtt://mosquitto:1883}
    # Each replica would have counters of its own, and scrapes would jump between them.
    labels:
      com.openfaas.scale.min: "1"
      com.openfaas.scale.max: "1"

  fuzzy:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-fuzzy:${TAG:-latest}
    build_args:
      FUNCTION: fuzzy

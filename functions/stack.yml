# The traffic application; docs/traffic.md lists each function's settings. After `npm ci`, from the project's root:
#   REGISTRY=registry.example:5000/ faas-cli up -f functions/stack.yml
# The secret mqtt-traffic-password must exist. To log in to the broker with it, also set
#   MQTT_USER=traffic MQTT_PASSWORD_FILE=/var/openfaas/secrets/mqtt-traffic-password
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
    constraints: &placement
      - ${PLACEMENT:-node.platform.os == linux}
    limits: &limits
      memory: 128M
    secrets: [mqtt-traffic-password]
    environment:
      mqtt_url: ${MQTT_URL:-mqtt://mosquitto:1883}
      mqtt_user: ${MQTT_USER:-}
      mqtt_password_file: ${MQTT_PASSWORD_FILE:-}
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
    constraints: *placement
    limits: *limits

  calc:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-calc:${TAG:-latest}
    build_args:
      FUNCTION: calc
    constraints: *placement
    limits: *limits

  metrics:
    lang: dockerfile
    handler: ./functions
    image: ${REGISTRY:-}fuzzyscale-metrics:${TAG:-latest}
    build_args:
      FUNCTION: metrics
    constraints: *placement
    limits: *limits
    secrets: [mqtt-traffic-password]
    environment:
      mqtt_url: ${MQTT_URL:-mqtt://mosquitto:1883}
      mqtt_user: ${MQTT_USER:-}
      mqtt_password_file: ${MQTT_PASSWORD_FILE:-}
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
    constraints: *placement
    limits: *limits

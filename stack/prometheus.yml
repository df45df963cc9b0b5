# The alerts are for people. There is no Alertmanager: through its stock rule the gateway would scale against the daemon.
global:
  # The daemon's window of 20 s needs four scrapes.
  scrape_interval: 5s
  scrape_timeout: 4s

rule_files: [alerts.yml]

# Each target has one replica, so its service name will do, and its series outlive a change of address.
scrape_configs:
  - job_name: traffic
    metrics_path: /appmetrics
    static_configs:
      - targets: ["metrics:8080"]

  - job_name: provider
    static_configs:
      - targets: ["provider:8080"]
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: fuzzyscale_router_.*
        action: keep

  # For a target with `metrics.preset: openfaas`, and for the invocation counts that the gateway lists.
  - job_name: gateway
    static_configs:
      - targets: ["gateway:8082"]
    # Its runtime and management series would use up the size cap, and shorten the history.
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: gateway_.*
        action: keep

  - job_name: fuzzyscale
    scrape_interval: 15s
    static_configs:
      - targets: ["daemon:9470"]

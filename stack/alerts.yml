# docs/operations.md lists these alerts. They expect the jobs `fuzzyscale` for the daemon and `provider` for the provider.
# None has the label function_name, so none can make an OpenFaaS gateway scale.
groups:
  - name: fuzzyscale
    rules:
      - alert: FuzzyscaleDown
        expr: up{job="fuzzyscale"} == 0 or absent(up{job="fuzzyscale"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The daemon does not answer, so nothing is being scaled. Read its log.

      - alert: FuzzyscaleStalled
        expr: changes(fuzzyscale_steps_total[5m]) == 0 and up == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The control loop has not turned for five minutes. Restart the daemon.

      - alert: FuzzyscaleFault
        expr: fuzzyscale_faults > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A fault has lasted 15 minutes. /status names it and its fix.

      - alert: FuzzyscaleReloadFailed
        expr: fuzzyscale_reload_failed == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The config was refused and the last good one is in use. /status says why.

      - alert: FuzzyscaleConflict
        expr: fuzzyscale_conflict == 1
        labels: { severity: critical }
        annotations:
          summary: Something else scales {{ $labels.target }}, so the daemon stands by. Stop one of the two.

      - alert: FuzzyscaleCannotScale
        expr: fuzzyscale_replicas_desired != fuzzyscale_replicas_requested and ignoring (result) increase(fuzzyscale_scalings_total{result="failed"}[2m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The platform refuses to scale {{ $labels.target }}. /status says why.

      - alert: FuzzyscaleBlind
        # Every target has the first series.
        expr: fuzzyscale_conflict unless fuzzyscale_replicas_requested
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: The replicas of {{ $labels.target }} cannot be read, so it is not being scaled. /status says why.

      - alert: FuzzyscaleClusterFull
        expr: avg_over_time(fuzzyscale_cluster_full[5m]) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: There is no room for the replicas that {{ $labels.target }} needs. Add or mend a node.

      - alert: FuzzyscaleObjectiveOutOfReach
        expr: fuzzyscale_obstacle == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Scaling cannot hold the objective of {{ $labels.target }}: {{ $labels.obstacle }}."

      - alert: FuzzyscaleBudgetOverspent
        # A small debt is paid off by itself, through the price.
        expr: fuzzyscale_error_budget_left_requests < -0.25 * fuzzyscale_error_budget_daily_requests
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The error budget of {{ $labels.target }} is overspent by more than a quarter of a day's.

      - alert: FuzzyscaleLeftOverridden
        expr: fuzzyscale_paused == 1 or fuzzyscale_pinned_replicas
        for: 1d
        labels: { severity: info }
        annotations:
          summary: For a day {{ $labels.target }} has been paused or pinned. Resume it, unless that is meant.

      - alert: FuzzyscaleProviderDown
        # No absent(), since a daemon may work with another provider.
        expr: up{job="provider"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The provider does not answer, so no function can be called or scaled. Read its log.

      - alert: FuzzyscaleCallsRefused
        expr: >-
          sum by (target) (label_replace(
            sum by (function_name) (rate(fuzzyscale_router_calls_total{outcome="refused"}[5m]))
              / sum by (function_name) (rate(fuzzyscale_router_calls_total[5m])),
            "target", "$1", "function_name", "(.*)")) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1 % of the calls to {{ $labels.target }} are refused. It has too few replicas, or none that is ready.

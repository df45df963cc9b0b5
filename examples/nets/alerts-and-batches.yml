# Vehicles send alerts and routine reports to the same replicas. Alerts go first. Reports are packed into batches,
# and triple during a rush hour.
#
#   fuzzyscale simulate examples/nets/alerts-and-batches.yml --places Alerts,Batches --series 5m --out rush
#   fuzzyscale simulate examples/nets/alerts-and-batches.yml --sweep replicas=2:5 --places Alerts
version: 1

parameters:
  replicas: 2
  batch: 10

colours: { alert: request, report: request }

places:
  Alerts: { colour: alert }
  Reports: { colour: report }
  Batches: { colour: report }
  Free: { colour: resource, tokens: $replicas }
  Replicas:
    servers: $replicas
    service: { type: erlang, phases: 4, mean: 400ms }
    serviceByColour: { alert: { mean: 50ms } }

transitions:
  Alert: { delay: { rate: 2 }, outputs: Alerts }
  # With a rate of 1, the speed is the reports per second. `speed: { trace: load.csv }` would take it from a file.
  Report:
    delay: { type: h2, rate: 1 }
    speed: { steps: [[0, 14], [1h, 42], [2h, 14], [3h, 0]] }
    outputs: Reports
  # The oldest report travels on as the batch, and the others depart here.
  Pack: { inputs: { place: Reports, weight: $batch }, outputs: Batches }
  StartAlert: { inputs: [Alerts, Free], outputs: { place: Replicas, colour: alert }, priority: 1 }
  StartBatch: { inputs: [Batches, Free], outputs: { place: Replicas, colour: report } }
  EndAlert: { inputs: { place: Replicas, colour: alert }, outputs: Free }
  EndBatch: { inputs: { place: Replicas, colour: report }, outputs: Free }

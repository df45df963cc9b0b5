# Web workers share a processor and call a database. A request holds its worker until the database has answered,
# and one that finds the backlog full is turned away.
#
#   fuzzyscale simulate examples/nets/web-and-database.yml --places
#   fuzzyscale simulate examples/nets/web-and-database.yml --sweep rate=5:50:5 --sweep workers=2,4,8 --out plots
version: 1

parameters:
  rate: 25
  arrivals: h2
  workers: 4
  backlog: 20

places:
  Door:
  Backlog:
  Workers: { colour: resource, tokens: $workers }
  Processor: { discipline: ps, servers: 2, service: { type: lognormal, mean: 40ms, cv: 1.5 } }
  Database: { service: { type: empirical, values: [5ms, 5ms, 10ms, 20ms, 80ms] } }
  # Its throughput is the rate of refusals. They also count in the whole net's measures, as very quick departures.
  Refused:

transitions:
  Arrive: { delay: { type: $arrivals, rate: $rate }, outputs: Door }
  Accept:
    inputs: Door
    outputs: Backlog
    inhibitors: { place: Backlog, weight: $backlog }
    priority: 1
  Refuse: { inputs: Door, outputs: Refused }
  Drop: { inputs: Refused }
  Start: { inputs: [Backlog, Workers], outputs: Processor }
  # Seven requests in ten need the database.
  Query: { inputs: Processor, outputs: Database, weight: 7 }
  AnswerFromCache: { inputs: Processor, outputs: Workers, weight: 3 }
  Answer: { inputs: Database, outputs: Workers }

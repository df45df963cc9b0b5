// Workers on a durable queue, first in, first out. Unlike calls behind a gateway, its backlog goes to new replicas too.
const [INTERVAL, WINDOW, STARTUP] = [5, 20, 10];

/** As `simulate` of the judge's scenarios, for `published(second)` messages that each take `work` seconds. */
export function simulateQueue({ seconds, from, objective, published, work }, decide, initial) {
  const [waiting, done, counts] = [[], [], []];
  const workers = Array.from({ length: initial }, () => ({ readyAt: 0, freeAt: 0 }));
  const isLate = ({ latency }) => latency > objective;

  function seenAt(second) {
    const span = Math.min(second, WINDOW);
    const ended = done.filter(({ time }) => time > second - span && time <= second);
    const arrivals = Array.from({ length: span }, (_, age) => published(second - 1 - age));
    const latencies = ended.length > 0 && {
      meanLatency: ended.reduce((sum, { latency }) => sum + latency, 0) / ended.length,
      lateShare: ended.filter(isLate).length / ended.length,
      serviceTime: work,
    };
    return {
      span,
      rate: arrivals.reduce((a, b) => a + b) / span,
      throughput: ended.length / span,
      ...latencies,
      backlog: waiting.length,
      inFlight: waiting.length + workers.filter(({ readyAt, freeAt }) => readyAt <= second && freeAt > second).length,
      replicas: workers.length,
      ready: workers.filter(({ readyAt }) => readyAt <= second).length,
    };
  }

  for (let second = 0; second < seconds; second++) {
    if (second > 0 && second % INTERVAL === 0) {
      const wanted = decide(second, seenAt(second));
      while (workers.length < wanted) workers.push({ readyAt: second + STARTUP, freeAt: second + STARTUP });
      workers.length = wanted;
    }
    waiting.push(...Array(published(second)).fill(second));
    for (const worker of workers) {
      while (worker.freeAt < second + 1 && waiting.length > 0) {
        worker.freeAt = Math.max(worker.freeAt, second) + work;
        done.push({ time: worker.freeAt, latency: worker.freeAt - waiting.shift() });
      }
    }
    if (second >= from) counts.push(workers.length);
  }
  const scored = done.filter(({ time }) => time >= from);
  return {
    lateShare: (scored.filter(isLate).length + waiting.length) / (scored.length + waiting.length),
    replicas: counts.reduce((a, b) => a + b) / counts.length,
  };
}

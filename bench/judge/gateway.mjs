// What an OpenFaaS gateway's counters and histogram tell of the calls that ended in a span of seconds.
const BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const [ENDED, LATENCY, REFUSED, FAILED, SERVED_LATENCY, BUCKETS] = [0, 1, 2, 3, 4, 5];
const WIDTH = BUCKETS + BOUNDS.length;

/** The share at or under the objective, by linear interpolation. Nothing past the last bound counts. */
function shareWithin(histogram, objective) {
  const above = histogram.findIndex(([bound]) => bound >= objective);
  if (above < 0) return histogram.at(-1)[1];
  const [low, lowShare] = histogram[above - 1] ?? [0, 0],
    [high, highShare] = histogram[above];
  return lowShare + ((highShare - lowShare) * (objective - low)) / (high - low);
}

export function gateway(seconds, objective) {
  const rows = new Float64Array(seconds * WIDTH);
  return {
    /** `outcome` is "served", "refused" or "failed". */
    record(end, latency, outcome) {
      if (end >= seconds) return;
      const row = Math.floor(end) * WIDTH;
      rows[row + ENDED]++;
      rows[row + LATENCY] += latency;
      if (outcome !== "served") return void rows[row + (outcome === "refused" ? REFUSED : FAILED)]++;
      rows[row + SERVED_LATENCY] += latency;
      for (let i = BOUNDS.length - 1; i >= 0 && latency <= BOUNDS[i]; i--) rows[row + BUCKETS + i]++;
    },
    figures(end, span) {
      const total = new Float64Array(WIDTH);
      for (let i = (end - span) * WIDTH; i < end * WIDTH; i++) total[i % WIDTH] += rows[i];
      const ended = total[ENDED],
        served = ended - total[REFUSED] - total[FAILED];
      const share = (count) => (ended ? count / ended : null);
      const histogram = served ? BOUNDS.map((bound, i) => [bound, total[BUCKETS + i] / served]) : null;
      return {
        throughput: ended / span,
        meanLatency: share(total[LATENCY]),
        lateShare: share(Math.max(0, ended - (histogram ? served * shareWithin(histogram, objective) : 0))),
        refusedShare: share(total[REFUSED]),
        failedShare: share(total[FAILED]),
        servedLatency: served ? total[SERVED_LATENCY] / served : null,
        histogram,
        serviceTime: null,
        span,
      };
    },
  };
}

// The H2/M/c queue and nothing else, written by hand: the yardstick for the general engine. It has the engine's
// random numbers and its mean statistics, but no percentiles, intervals or figures for each instance.
import { RandomStream } from "../src/util/random.ts";

export function loop({ instances, rate, serviceRate, requests, seed }) {
  const random = new RandomStream(seed);
  // The requests in service, in a binary heap by when they end; and those that wait, in a ring.
  const [ends, born] = [new Float64Array(instances), new Float64Array(instances)];
  const line = new Float64Array(1 << 16);
  let [busy, head, tail, done] = [0, 0, 0, 0];
  let now = 0;
  let arrival = 0;
  let responseSeconds = 0;
  let busySeconds = 0;
  let waitingSeconds = 0;
  while (done < requests) {
    const arrives = busy === 0 || arrival < ends[0];
    const time = arrives ? arrival : ends[0];
    busySeconds += busy * (time - now);
    waitingSeconds += (tail - head) * (time - now);
    now = time;
    if (arrives) {
      line[tail++ & 0xffff] = now;
      arrival = now - Math.log(random.next()) / (random.next() < 0.2 ? 0.4 * rate : 1.6 * rate);
    } else {
      responseSeconds += now - born[0];
      done++;
      const end = ends[--busy];
      let hole = 0;
      for (let child = 1; child < busy; child = 2 * hole + 1) {
        if (child + 1 < busy && ends[child + 1] < ends[child]) child++;
        if (ends[child] >= end) break;
        ends[hole] = ends[child];
        born[hole] = born[child];
        hole = child;
      }
      ends[hole] = end;
      born[hole] = born[busy];
    }
    if (busy < instances && head < tail) {
      const end = now - Math.log(random.next()) / serviceRate;
      let hole = busy++;
      for (; hole > 0 && ends[(hole - 1) >> 1] > end; hole = (hole - 1) >> 1) {
        ends[hole] = ends[(hole - 1) >> 1];
        born[hole] = born[(hole - 1) >> 1];
      }
      ends[hole] = end;
      born[hole] = line[head++ & 0xffff];
    }
  }
  return {
    throughput: done / now,
    responseTime: responseSeconds / done,
    population: (busySeconds + waitingSeconds) / now,
    waiting: waitingSeconds / now,
    utilisation: busySeconds / now / instances,
  };
}

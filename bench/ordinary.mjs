import { isLate, isRefused, OBJECTIVE, REFUSES, runTrial, shareOf, WAITS } from "./ordinary-trial.mjs";
import { importSource, mean, scratch } from "./support.mjs";

const DURATION = 600;

export const method = `Two functions of real processes, each behind a stand-in for a stock gateway: round-robin, with only the gateway's metrics.
Each is scaled for ten minutes by the config that \`init\` writes, with an objective of ${OBJECTIVE} s and no history. Calls are Poisson.
  waits: ${WAITS.rate} a second to a handler that waits ${WAITS.seconds} s, for any number at once.
  refuses: ${REFUSES.rate} a second to one that takes ${REFUSES.seconds} s, and answers 429 while it has a call.
The targets are for the second five minutes.`;

const { seededRandom } = await importSource("src/util/random.ts");
const percent = (share) => `${(100 * share).toFixed(2)} %`;
const between = (calls, from, to) => calls.filter(({ time }) => time >= from && time < to);

function* rowsOf(name, { calls, target }) {
  for (let from = 0; from < DURATION; from += 60) {
    const minute = between(calls, from, from + 60);
    const replicas = mean(minute.map(({ replicas }) => replicas)).toFixed(1);
    yield {
      label: `  ${name}, minute ${from / 60 + 1}`,
      figure: `${replicas} replicas, ${percent(shareOf(minute, isLate))} late`,
    };
  }
  yield { label: `  ${name}, learned`, figure: target.model.description };
}

export async function* run() {
  const trial = (kind) => runTrial(kind, { duration: DURATION, directory: scratch(), random: seededRandom(1) });
  const [waits, refuses] = await Promise.all([trial(WAITS), trial(REFUSES)]);
  const settled = ({ calls }) => between(calls, DURATION / 2, DURATION);

  yield* rowsOf("waits", waits);
  const most = Math.max(...settled(waits).map(({ replicas }) => replicas));
  yield { label: "waits: most replicas", figure: String(most), target: "1", met: most === 1 };

  yield* rowsOf("refuses", refuses);
  const refused = shareOf(settled(refuses), isRefused);
  yield { label: "refuses: calls refused", figure: percent(refused), target: "under 1 %", met: refused < 0.01 };
}

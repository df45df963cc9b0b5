import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { trial } from "./qpn-support.mjs";
import { root } from "./support.mjs";

const FILE = "test/fixtures/reference/queues.csv";
const REQUESTS = 5_000_000;
/** Busy queues need far longer runs: `waiting` is several times as noisy as the response time. */
const PRECISION = 0.004;
const COLUMNS = { population: "population", waiting: "waiting", responseTime: "response_time", power: "power" };

export const method = `Every row of ${FILE}, the exact values of the SPR and CLS nets' Markov chains, with seed 1:
${REQUESTS} requests, or as many more as bring the response time's interval within ${100 * PRECISION} % of its mean.
A row shows its worst measure, and how much of the tolerance (2 % or 0.01, whichever is larger) that one uses.`;

function deviations(row, report) {
  return Object.entries(COLUMNS).map(([measure, column]) => {
    const [simulated, exact] = [report[measure], row[column]];
    return { measure, simulated, exact, used: Math.abs(simulated - exact) / Math.max(0.01, 0.02 * exact) };
  });
}

export async function* run() {
  let worst = 0;
  for (const row of parse(readFileSync(root(FILE)), { columns: true, cast: true })) {
    const report = await trial("engine", { ...row, serviceRate: 3, requests: REQUESTS, precision: PRECISION, seed: 1 });
    const { measure, simulated, exact, used } = deviations(row, report).reduce((a, b) => (b.used > a.used ? b : a));
    worst = Math.max(worst, used);
    yield {
      label: `${row.model} ${row.instances} × ${row.tokens}, ${row.arrivals} at ${row.rate}, ${report.requests / 1e6} million`,
      figure: `${measure} ${simulated.toFixed(4)} for ${exact.toFixed(4)}, ${(100 * used).toFixed(0)} %`,
    };
  }
  yield {
    label: "worst deviation",
    figure: `${(100 * worst).toFixed(0)} % of the tolerance`,
    target: "at most 100 %",
    met: worst <= 1,
  };
}

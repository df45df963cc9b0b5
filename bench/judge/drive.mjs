// Connects the plant to `fuzzyscale decide`.
import { execFileSync, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gateway } from "./gateway.mjs";
import { BUDGET, MAX_REPLICAS, run, sum } from "./plant.mjs";

/** What the policy is told. `span` and `lag` are the seconds that a mean covers and its age. */
const VIEWS = {
  exact: { interval: 2, span: 2, lag: 0, serviceTime: true, routing: true },
  degraded: { interval: 2, span: 20, lag: 5, routing: true },
  // A labelled function behind a gateway and Prometheus, with every setting at its default.
  gateway: { interval: 5, span: 20, lag: 5, gateway: true },
  // The same function behind the provider's router, which times every call.
  routed: { interval: 2, span: 2, lag: 0, gateway: true, serviceTime: true, routing: true, isTimed: true },
};

function writeInputs(dir, plant, load, policy, view) {
  writeFileSync(
    join(dir, "config.yml"),
    `interval: ${view.interval}s
targets:
  - name: app
    policy: ${policy}
${view.routing ? `    routing: ${plant.routing}\n` : ""}    slo: { latency: ${plant.latency}s, attainment: ${1 - BUDGET} }
    replicas: { min: 1, max: ${MAX_REPLICAS} }
`,
  );
  const time = (i) => new Date((load.start - (load.history.length - i) * load.step) * 1000).toISOString();
  const rows = Array.from(load.history, (rate, i) => `${time(i)},${rate.toFixed(4)}\n`);
  writeFileSync(join(dir, "history.csv"), `timestamp,rate\n${rows.join("")}`);
}

function observation({ second, replicas, ready, log }, plant, view, counters) {
  const end = Math.max(1, second - view.lag),
    span = Math.min(end, view.span);
  const total = (series) => sum(series, end, span);
  const mean = (series, counts) => (total(counts) ? total(series) / total(counts) : null);
  const work = view.serviceTime ? mean(log.work, log.served) : null;
  const exact = { lateShare: mean(log.late, log.finished), serviceTime: work && work + (plant.wait ?? 0) };
  return {
    rate: total(log.arrived) / span,
    throughput: total(log.finished) / span,
    meanLatency: mean(log.latency, log.finished),
    ...exact,
    inFlight: log.inFlight[end - 1],
    replicas,
    ready,
    ...counters?.figures(end, span),
    ...(view.isTimed && { ...exact, histogram: null }),
  };
}

/**
 * Runs the plant under `command decide`. `alter(observation, second)` may distort what the policy is told.
 * Named pipes, because the plant's loop is synchronous and needs blocking reads.
 */
export function drive(
  command,
  plant,
  load,
  { policy = "predictive", view: name = "exact", alter = (app) => app } = {},
) {
  const dir = mkdtempSync(join(tmpdir(), "judge-")),
    view = VIEWS[name];
  writeInputs(dir, plant, load, policy, view);
  execFileSync("mkfifo", [join(dir, "in"), join(dir, "out")]);
  const script = 'd=$1; shift; exec "$@" decide --config "$d/config.yml" --history "$d/history.csv" <"$d/in" >"$d/out"';
  spawn("sh", ["-c", script, "sh", dir, ...command], { stdio: ["ignore", "ignore", "inherit"] });
  const input = openSync(join(dir, "in"), "w"),
    output = openSync(join(dir, "out"), "r");
  const buffer = Buffer.alloc(1 << 16),
    counters = view.gateway ? gateway(load.rates.length, plant.latency) : null;
  const decide = (now) => {
    const app = alter(observation(now, plant, view, counters), now.second);
    writeSync(input, `${JSON.stringify({ time: load.start + now.second, targets: { app } })}\n`);
    let line = "";
    while (!line.endsWith("\n")) {
      const size = readSync(output, buffer);
      if (!size) throw new Error("decide ended before it answered");
      line += buffer.toString("utf8", 0, size);
    }
    const { replicas } = JSON.parse(line).targets.app;
    if (!Number.isInteger(replicas)) throw new Error(`no replica count in: ${line}`);
    return replicas;
  };
  try {
    return run(plant, load, { period: view.interval, decide, record: counters?.record });
  } finally {
    closeSync(input);
    closeSync(output);
    rmSync(dir, { recursive: true });
  }
}

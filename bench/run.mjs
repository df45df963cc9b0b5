// Runs the benchmarks named on the command line, or all of them. Exits with 1 if a target is missed.
import { availableParallelism, cpus } from "node:os";

const BENCHMARKS = {
  memory: () => import("./memory.mjs"),
  "stack-memory": () => import("./stack-memory.mjs"),
  scale: () => import("./scale.mjs"),
  cap: () => import("./cap.mjs"),
  router: () => import("./router.mjs"),
  policies: () => import("./policies.mjs"),
  scenarios: () => import("./scenarios.mjs"),
  step: () => import("./step.mjs"),
  model: () => import("./model.mjs"),
  ordinary: () => import("./ordinary.mjs"),
  backtest: () => import("./backtest.mjs"),
  "backtest-limits": () => import("./backtest-limits.mjs"),
  sharing: () => import("./sharing.mjs"),
  demo: () => import("./demo.mjs"),
  vehicles: () => import("./vehicles.mjs"),
  qpn: () => import("./qpn.mjs"),
  "qpn-exact": () => import("./qpn-exact.mjs"),
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`no benchmark "${unknown}"; there is ${Object.keys(BENCHMARKS).join(", ")}`);
  process.exit(2);
}

console.log(
  `Node ${process.version} on ${process.platform} ${process.arch}, ${availableParallelism()} × ${cpus()[0]?.model}`,
);
for (const name of names) {
  const { method, run } = await BENCHMARKS[name]();
  console.log(`\n## ${name}\n${method}\n`);
  for await (const { label, figure, target, met } of run()) {
    const verdict = target === undefined ? "" : `${met ? "ok" : "MISSED"}: ${target}`;
    console.log(`${label.padEnd(46)}${figure.padEnd(40)}${verdict}`.trimEnd());
    if (met === false) process.exitCode = 1;
  }
}

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { fuzzyscale, scratch } from "./support.mjs";

const ROWS = 9_900_000;
const MAX_MEGABYTES = 400;
const MAX_RATIO = 1.5;
const START = Date.UTC(2024, 0, 1) / 1000;

export const method = `Processor time and peak resident memory (in millions of bytes) of the whole command, with its threads.
The range: all policies replay six hours of a swell from 2 to 16 requests a second, of 500 ms each, on two threads.
The long trace: ${ROWS / 1e6} million rows of an ISO time and a count, a second apart. Its backtest scores the usual week.`;

const directory = scratch();

function trace(name, length, step, countAt) {
  const file = join(directory, name);
  writeFileSync(file, "timestamp,count\n");
  const row = (i) => `${new Date(1000 * (START + step * i)).toISOString().slice(0, 19)}Z,${countAt(step * i)}\n`;
  for (let from = 0; from < length; from += 1e5)
    appendFileSync(file, Array.from({ length: Math.min(1e5, length - from) }, (_, i) => row(from + i)).join(""));
  return file;
}

async function measure(...args) {
  const [hook, report] = [join(directory, "usage.mjs"), join(directory, "usage.json")];
  writeFileSync(
    hook,
    `import { writeFileSync } from "node:fs";
    process.on("exit", () => writeFileSync(${JSON.stringify(report)}, JSON.stringify(process.resourceUsage())));`,
  );
  const env = { NODE_OPTIONS: `--import ${pathToFileURL(hook)}` };
  const { stdout } = await fuzzyscale([...args, "--json"], { env, reject: true });
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(report, "utf8"));
  return { result: JSON.parse(stdout), seconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: (1024 * maxRSS) / 1e6 };
}

const figureOf = ({ seconds, megabytes }) => `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`;

export async function* range() {
  const file = trace("swell.csv", 720, 60, (time) => Math.round(60 * (9 - 7 * Math.cos(time / 3000))));
  const flags = ["--service-time", "500ms", "--objective", "4s", "--workers", "2"];
  const narrow = await measure("backtest", file, ...flags, "--replicas", "1:20");
  yield { label: "--replicas 1:20", figure: figureOf(narrow) };
  const wide = await measure("backtest", file, ...flags, "--replicas", "1:10000");
  const ratios = [wide.seconds / narrow.seconds, wide.megabytes / narrow.megabytes];
  yield {
    label: "--replicas 1:10000",
    figure: `${figureOf(wide)}: ${ratios.map((ratio) => `${ratio.toFixed(2)} ×`).join(", ")}`,
    target: `at most ${MAX_RATIO} × each, for the same plan`,
    met: Math.max(...ratios) <= MAX_RATIO && wide.result.plan.fixed.replicas === narrow.result.plan.fixed.replicas,
  };
}

export async function* longTrace() {
  const file = trace("long.csv", ROWS, 1, (time) => Math.round(1 - Math.cos((2 * Math.PI * time) / 86400)));
  for (const [name, ...flags] of [
    ["calibrate"],
    ["backtest", "--service-time", "500ms", "--objective", "4s", "--workers", "2"],
  ]) {
    const usage = await measure(name, "--trace", file, ...flags);
    yield {
      label: `${name} on ${ROWS / 1e6} million rows`,
      figure: figureOf(usage),
      target: `under ${MAX_MEGABYTES} MB`,
      met: usage.megabytes < MAX_MEGABYTES,
    };
  }
}

export async function* run() {
  yield* range();
  yield* longTrace();
}

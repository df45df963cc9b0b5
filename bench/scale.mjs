import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { checkWorked, findProgram, INTERVAL, isDecided, prepare, start, usageOf, withTeardown } from "./scale-site.mjs";
import { median, stop } from "./support.mjs";

const MINUTES = Number(process.env.FUZZYSCALE_BENCH_MINUTES ?? 30);
if (!(MINUTES >= 1)) throw new Error("FUZZYSCALE_BENCH_MINUTES must be a number, 1 or more");
/** Seconds that are not measured: the start and the first window. */
const SETTLING = 30;
/** With 10 targets. */
const MAX_MEGABYTES = 110;

export const method = `Four daemons side by side for ${MINUTES} min (FUZZYSCALE_BENCH_MINUTES) after ${SETTLING} s of settling, with 10 and 100
\`predictive\` targets on each monitor, at the default interval and window. Each target starts with the most habits that
it can hold and has its warm start still to do. The gateway is a stand-in with a swinging load and no replicas; Prometheus is real.
CPU is user and system time and memory is the resident size, both from /proc. Memory is flat if the median of the last
third is within 3 % of that of the middle third. A fifth daemon has one of its 10 targets hang: the delay is the time from
the read of another target to its decision.`;

async function idleMegabytes() {
  const node = execa(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { reject: false });
  await sleep(3000);
  const { megabytes } = usageOf(node);
  await stop(node);
  return megabytes;
}

async function measure(daemon) {
  const serverBefore = await daemon.serverSeconds?.();
  const samples = [usageOf(daemon.child)];
  while (samples.at(-1).time - samples[0].time < MINUTES * 60) {
    await sleep(INTERVAL * 1000);
    // The stack's Prometheus reads the daemon's own page as often.
    await (await fetch(`${daemon.url}/metrics`)).text();
    samples.push(usageOf(daemon.child));
  }
  const serverSeconds = (await daemon.serverSeconds?.()) - serverBefore;
  await checkWorked(daemon);
  const [first, last] = [samples[0], samples.at(-1)];
  const sizes = samples.map(({ megabytes }) => megabytes);
  const third = Math.floor(sizes.length / 3);
  const settled = samples.at(-third - 1);
  return {
    lastShare: (last.cpu - settled.cpu) / (last.time - settled.time),
    share: (last.cpu - first.cpu) / (last.time - first.time),
    serverShare: serverSeconds / (last.time - first.time),
    peak: Math.max(...sizes),
    middle: median(sizes.slice(-2 * third, -third)),
    end: median(sizes.slice(-third)),
  };
}

/** The delay in each of the next rounds; infinite where one of `names` went without a decision. */
async function delaysOf(daemon, names, rounds) {
  const delays = [];
  let seen = (await daemon.status()).time;
  while (delays.length < rounds) {
    await sleep(500);
    const status = await daemon.status();
    if (status.time === seen) continue;
    seen = status.time;
    const readAt = daemon.gateway.askedAt.get(names[0]).findLast((time) => time <= status.time);
    delays.push(names.every((name) => isDecided(status, name)) ? status.time - readAt : Infinity);
  }
  return delays;
}

async function hangOne(daemon) {
  const [stuck, ...others] = daemon.names;
  const before = await delaysOf(daemon, others, 3);
  daemon.gateway.hung.add(stuck);
  const [first, ...later] = await delaysOf(daemon, others, 9);
  await stop(daemon.child);
  const shown = (seconds) => `${Math.round(seconds * 1000)} ms`;
  const worst = Math.max(...later);
  return [
    { label: "delay with no target hung", figure: `${shown(Math.max(...before))} at most` },
    { label: "in the round in which one hangs", figure: shown(first), target: "under 600 ms", met: first < 0.6 },
    { label: "in the 8 rounds after", figure: `${shown(worst)} at most`, target: "under 100 ms", met: worst < 0.1 },
  ];
}

function rowsOf(type, ten, hundred, idle) {
  const percent = (share) => `${(100 * share).toFixed(2)} %`;
  const row = (label, figure, target, met) => ({ label: `${type}, ${label}`, figure, target, met });
  const memory = ({ peak }) => `${peak.toFixed(1)} MB, ${(peak / idle).toFixed(2)} × idle`;
  const drift = ({ middle, end }) => `${middle.toFixed(1)} MB, then ${end.toFixed(1)} MB`;
  const times = hundred.share / ten.share;
  return [
    row("10 targets: peak memory", memory(ten), `under ${MAX_MEGABYTES} MB`, ten.peak < MAX_MEGABYTES),
    row("10 targets: drift", drift(ten), "under 3 % more", ten.end < 1.03 * ten.middle),
    row("10 targets: CPU", `${percent(ten.share)} of a core`, "under 1 %", ten.share < 0.01),
    row("10 targets: CPU in the last third", `${percent(ten.lastShare)} of a core`),
    row("100 targets: CPU", `${percent(hundred.share)}, ${times.toFixed(1)} × that of 10`, "at most 10 ×", times <= 10),
    ...(type === "prometheus"
      ? [
          row(
            "100 targets: the server's CPU",
            `${percent(hundred.serverShare)} of a core`,
            "under 10 %",
            hundred.serverShare < 0.1,
          ),
        ]
      : []),
    row("100 targets: peak memory", memory(hundred)),
    row("100 targets: drift", drift(hundred)),
  ];
}

export async function* run() {
  const idle = await idleMegabytes();
  yield { label: "idle Node", figure: `${idle.toFixed(1)} MB` };
  const types = findProgram("prometheus") ? ["scrape", "prometheus"] : ["scrape"];
  if (types.length === 1) yield { label: "prometheus", figure: "skipped: needs the program prometheus" };
  yield* await withTeardown(async (teardown) => {
    const sites = [await prepare("scrape", 10, teardown)];
    for (const type of types) for (const count of [10, 100]) sites.push(await prepare(type, count, teardown));
    const daemons = [];
    for (const site of sites) daemons.push(await start(site, teardown));
    await sleep(SETTLING * 1000);
    const [delays, ...figures] = await Promise.all([hangOne(daemons[0]), ...daemons.slice(1).map(measure)]);
    return [...types.flatMap((type, i) => rowsOf(type, figures[2 * i], figures[2 * i + 1], idle)), ...delays];
  });
}

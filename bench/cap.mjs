import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { checkWorked, findProgram, INTERVAL, prepare, start, withTeardown } from "./scale-site.mjs";
import { root } from "./support.mjs";

const MINUTES = Number(process.env.FUZZYSCALE_BENCH_MINUTES ?? 10);
if (!(MINUTES >= 1)) throw new Error("FUZZYSCALE_BENCH_MINUTES must be a number, 1 or more");

const stack = parse(readFileSync(root("docker-compose.yml"), "utf8"), { merge: true });
const CAP = Number.parseInt(stack.services.daemon.deploy.resources.limits.memory, 10);

export const method = `The daemons of \`scale\`, side by side for ${MINUTES} min (FUZZYSCALE_BENCH_MINUTES), against the ${CAP} MB that the stack
gives the daemon. One scrapes a page that also has 15 MiB of other functions. Memory is the highest anonymous resident
memory, read ten times a second on Linux, which is what a container's limit cannot reclaim; in brackets, the highest with
the mapped files. No cap is applied.`;

const CASES = [
  ["scrape, 10 targets", "scrape", 10],
  ["scrape, 10 targets, 15 MiB page", "scrape", 10, { otherBytes: 15 * 2 ** 20 }],
  ["scrape, 100 targets", "scrape", 100],
  ["prometheus, 100 targets", "prometheus", 100],
];

const megabytes = ({ pid }, field) =>
  new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;

async function measure(label, daemon) {
  let anonymous = 0;
  for (let tenth = 0; tenth < MINUTES * 600; tenth++) {
    await sleep(100);
    if (tenth % (10 * INTERVAL) === 0) await (await fetch(`${daemon.url}/metrics`)).text();
    anonymous = Math.max(anonymous, megabytes(daemon.child, "RssAnon"));
  }
  await checkWorked(daemon);
  const figure = `${anonymous.toFixed(1)} MB (${megabytes(daemon.child, "VmHWM").toFixed(1)} MB)`;
  return { label, figure, target: `under ${CAP} MB`, met: anonymous < CAP };
}

export async function* run() {
  const cases = CASES.filter(([, type]) => type === "scrape" || findProgram(type));
  if (cases.length < CASES.length) yield { label: "prometheus", figure: "skipped: needs the program prometheus" };
  yield* await withTeardown(async (teardown) => {
    const sites = [];
    for (const [, type, count, options] of cases) sites.push(await prepare(type, count, teardown, options));
    const daemons = [];
    for (const site of sites) daemons.push(await start(site, teardown));
    return Promise.all(cases.map(([label], index) => measure(label, daemons[index])));
  });
}

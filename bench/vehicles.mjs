import { loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { connectAsync } from "mqtt";
import { firstLine, fuzzyscale, importSource, median, root, stop } from "./support.mjs";
import { replayRows } from "./vehicles-fcd.mjs";

const VEHICLES = 2000;
const SECONDS = 6;
const PAIRS = 3;
const MAX_VEHICLES = 100_000;
const SEARCH_TRIALS = 6;
const SEARCH_SECONDS = 8;

export const method = `Mosquitto, one gatherer with no per-message cost, the metrics function and the generator, each a process here.
${VEHICLES} vehicles take turns with a bare mqtt.js echo at the same rate and payload size: ${PAIRS} runs of ${SECONDS} s each,
and the median of their medians. A count is held if in ${SEARCH_SECONDS} s every status is answered and counted at /appmetrics,
99 % within 2 s, and the generator keeps up; ${SEARCH_TRIALS} trials double the count and then bisect.
The floating-car file is played flat out with nobody answering, so that 10 s of statuses are always awaited.`;

const { startMosquitto, findProgram, freePort } = await importSource(
  "src/adapters/mqtt/local-brokers.ts",
  "src/util/processes.ts",
  "src/util/address.ts",
);

const node = (path, args, env) => execa(process.execPath, [root(path), ...args], { env, reject: false });
const ms = (seconds) => (seconds === null ? "unknown" : `${(seconds * 1000).toFixed(2)} ms`);

async function startFunction(name, mqtt_url, children) {
  const port = await freePort();
  children.push(node(`dist/functions/${name}.mjs`, [], { host: "127.0.0.1", port: `${port}`, mqtt_url }));
  for (let tries = 0; tries < 200; tries++, await sleep(50)) {
    const health = await fetch(`http://127.0.0.1:${port}/_/health`).catch(() => null);
    if (health?.ok) return `http://127.0.0.1:${port}`;
  }
  throw new Error(`${name} did not start`);
}

/** Runs `work` with a fresh broker and application. `drive` also gives the statuses that the metrics function counted. */
async function withApplication(work) {
  const [broker, children] = [await startMosquitto(), []];
  try {
    const [metrics] = await Promise.all(
      ["metrics", "gatherer"].map((name) => startFunction(name, broker.url, children)),
    );
    const total = async () =>
      Number(/^messages_total (\S+)/m.exec(await (await fetch(`${metrics}/appmetrics`)).text())?.[1]);
    const drive = async (count, seconds) => {
      const before = await total();
      const flags = ["--broker", broker.url, "--count", `${count}`, "--duration", `${seconds}s`, "--json"];
      const result = JSON.parse((await fuzzyscale(["vehicles", ...flags], { reject: true })).stdout);
      await sleep(200);
      return { ...result, counted: (await total()) - before };
    };
    return await work({ url: broker.url, drive, children });
  } finally {
    await stop(...children);
    await broker.close();
  }
}

/** Warms the application up, and returns the size of the statuses that carry a roundtrip time, as nearly all do. */
async function statusBytes({ url, drive }) {
  const [client, sizes] = [await connectAsync(url), []];
  client.on("message", (_, payload) => sizes.push(payload.length));
  await client.subscribeAsync("traffic/vehicles/+/status");
  await drive(VEHICLES, 2).finally(() => client.endAsync());
  return median(sizes.slice(VEHICLES));
}

async function compare(application) {
  const { url, drive, children } = application;
  const echo = node("bench/vehicles-echo.mjs", ["echo", url]);
  children.push(echo);
  await firstLine(echo.stdout);
  const bytes = await statusBytes(application);
  const ping = async (seconds) => {
    const { stdout } = await node("bench/vehicles-echo.mjs", ["send", url, ...[VEHICLES, seconds, bytes].map(String)]);
    return median(JSON.parse(stdout));
  };
  await ping(2);
  const [echoes, runs] = [[], []];
  for (let pair = 0; pair < PAIRS; pair++) {
    echoes.push(await ping(SECONDS));
    runs.push(await drive(VEHICLES, SECONDS));
  }
  const sum = (field) => runs.reduce((total, run) => total + run[field], 0);
  const [bare, ours] = [median(echoes), median(runs.map(({ percentiles }) => percentiles.p50))];
  return [
    {
      label: `${VEHICLES} vehicles`,
      figure: `${sum("answered")} of ${sum("sent")} answered`,
      target: "all answered and counted",
      met: ["sent", "answered", "counted"].every((field) => sum(field) === PAIRS * SECONDS * VEHICLES),
    },
    { label: `  median of a bare echo of ${bytes} bytes`, figure: ms(bare) },
    {
      label: "  median roundtrip",
      figure: `${ms(ours)}, ${(ours / bare).toFixed(2)} × bare`,
      target: "under 3 ×",
      met: ours < 3 * bare,
    },
  ];
}

function whatGaveOut({ sent, answered, counted, lateShare, generator }) {
  const faults = [
    generator.bottleneck && `the generator lagged ${ms(generator.meanDelay)}`,
    answered < sent && `the application lost ${sent - answered}`,
    counted < sent && `the metrics function missed ${sent - counted}`,
    answered === sent && lateShare > 0.01 && "replies were late",
  ];
  return faults.filter(Boolean).join("; ");
}

async function* search() {
  let [held, failed] = [0, null];
  for (let trial = 0; trial < SEARCH_TRIALS && held < MAX_VEHICLES; trial++) {
    const doubled = Math.min(MAX_VEHICLES, Math.max(4 * VEHICLES, 2 * held));
    const count = failed === null ? doubled : Math.round((held + failed) / 2);
    const result = await withApplication(async ({ drive }) => {
      await drive(VEHICLES, 1);
      return drive(count, SEARCH_SECONDS);
    });
    const fault = whatGaveOut(result);
    if (fault) failed = count;
    else held = count;
    yield { label: `${count} vehicles`, figure: `p99 ${ms(result.percentiles.p99)}: ${fault || "held"}` };
  }
  yield { label: "the largest count held", figure: held > 0 ? `${held}` : "none of those tried" };
}

export async function* run() {
  if (!findProgram("mosquitto")) return yield { label: "vehicles", figure: "skipped: needs the program mosquitto" };
  yield { label: "load average before the runs", figure: loadavg()[0].toFixed(2) };
  yield* await withApplication(compare);
  yield* search();
  yield* replayRows(startMosquitto, 500);
}

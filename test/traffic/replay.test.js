import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { FcdReader } from "../../src/traffic/fcd/reader.ts";
import { replayFcd } from "../../src/traffic/fcd/replay.ts";
import { STATUS_TOPICS } from "../../src/traffic/messages.ts";
import { listen, recordingLog, startBroker } from "../adapters/mqtt/support.js";
import { startFunction } from "../functions/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratch, scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";

async function servedRoad(context, kind) {
  const broker = await startBroker(context, kind);
  await startFunction("gatherer", { mqtt_url: broker.url, queue_limit: "100000" });
  const { heard } = await listen(broker, STATUS_TOPICS.filter);
  return { heard, vehicles: (...flags) => fuzzyscale(["vehicles", "--broker", broker.url, ...flags]) };
}

const ROUTES = `<routes>
  <person id="walker" depart="100"><walk edges="A0B0"/></person>
  <flow id="east/bound#1+" begin="100" end="130" number="8" from="A0B0" to="B0C0"/>
  <flow id="north" begin="100" end="130" number="5" from="A0A1" to="A1A2"/>
</routes>`;

test("a run of the real sumo reaches the broker as one status for each vehicle record", async (context) => {
  const [netgenerate, sumo] = [needProgram(context, "netgenerate"), needProgram(context, "sumo")];
  const cwd = scratch({ "routes.xml": ROUTES });
  const run = (program, flags) => execa(program, `${flags} --xml-validation never`.split(" "), { cwd });
  await run(netgenerate, "--grid --grid.number 3 --grid.length 100 -o net.xml");
  const unchecked = "--xml-validation.net never --xml-validation.routes never";
  await run(sumo, `-n net.xml -r routes.xml --begin 90 --step-length 0.5 --fcd-output fcd.xml.gz ${unchecked}`);
  const file = join(cwd, "fcd.xml.gz");
  const records = [...String(gunzipSync(readFileSync(file))).matchAll(/<vehicle id="(.*?)".* pos="(.*?)"/g)];
  expect(records.length).toBeGreaterThan(300);

  const { heard, vehicles } = await servedRoad(context, "Mosquitto");
  const { stdout, stderr } = await vehicles("--fcd", file, "--speed", "50", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ sent: records.length, answered: records.length });
  expect(stderr).toMatch(/left out \d+ records of persons/);
  await expect.poll(() => heard.length).toBe(records.length);
  const reported = heard.map(({ topic, message }) => [decodeURIComponent(STATUS_TOPICS.idIn(topic)), message.position]);
  const byVehicle = ([a], [b]) => a.localeCompare(b);
  expect(reported.sort(byVehicle)).toEqual(records.map(([, id, pos]) => [id, Number(pos)]).sort(byVehicle));
});

const CUT_OFF = '<fcd-export>\n<timestep time="0">\n<vehicle id="a" pos="1"/>\n<vehicle id="b" pos="2"/>\n<vehi';

test("a cut-off file is an error that still reports what was sent", async (context) => {
  const { vehicles } = await servedRoad(context);
  const result = await vehicles("--fcd", scratchFile("fcd.xml", CUT_OFF), "--speed", "10", "--json");
  expect(result).toMatchObject({ exitCode: 2, stdout: "" });
  expect(result.stderr).toMatch(/sent: 2\n +answered: 2\n.*error: \S+fcd.xml, line 5: the file is cut off/s);
});

test("--trace given floating-car output names --fcd", async (context) => {
  const { url } = await startBroker(context);
  const file = scratchFile("fcd.xml.gz", gzipSync(CUT_OFF));
  const result = await fuzzyscale(["vehicles", "--broker", url, "--trace", file]);
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("use --fcd") });
});

test("a replay waits for a broker that stops reading, and drops nothing", async (context) => {
  const broker = await startBroker(context, "Mosquitto");
  const links = [];
  const relay = createServer((client) => {
    const upstream = connect(broker.port, "127.0.0.1").on("error", () => {});
    client
      .on("error", () => {})
      .pipe(upstream)
      .pipe(client);
    links.push(client);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void relay.close());
  let received = 0;
  const id = "車".repeat(120);
  const steps = Array.from(
    { length: 40_000 },
    (_, t) => `<timestep time="${t}"><vehicle id="${id}" pos="1"/></timestep>`,
  );
  const log = recordingLog();
  const running = replayFcd(new FcdReader(scratchFile("fcd.xml", `<fcd-export>${steps.join("")}</fcd-export>`)), {
    broker: { url: `mqtt://127.0.0.1:${relay.address().port}` },
    ...{ speed: 1e9, duration: Infinity, objective: 1, timeout: 0.1, seed: 1, signal: context.signal, log },
    onProgress({ sent }) {
      if (sent > 1) return;

      // A status has one closing brace, and nothing else that is sent has any.
      links[0].on("data", (bytes) => {
        received += bytes.toString("latin1").split("}").length - 1;
      });
      links[0].pause();
    },
  });
  await expect.poll(() => log.warnings[0]).toContain("they wait for it");
  links[0].resume();
  expect((await running).result.sent).toBe(40_000);
  await expect.poll(() => received).toBe(40_000);
});

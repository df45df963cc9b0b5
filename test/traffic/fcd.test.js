import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { idFrom, isId } from "../../src/adapters/mqtt/messages.ts";
import { FcdReader } from "../../src/traffic/fcd/reader.ts";
import { fcdRounds } from "../../src/traffic/fcd/replay.ts";
import { seededRandom } from "../../src/util/random.ts";
import { scratchFile } from "../support/files.js";
import { needShared } from "../support/needs.js";

const car = (id, attributes = 'pos="5" speed="2"') => `<vehicle id="${id}" ${attributes}/>`;
const step = (time, ...records) => [`<timestep time="${time}">`, ...records, "</timestep>"].join("\n");
const fcd = (...steps) => ["<fcd-export>", ...steps, "</fcd-export>"].join("\n");

async function readFile(file, settings) {
  const [reader, rounds] = [new FcdReader(file), []];
  let fault = null;
  try {
    const all = fcdRounds(reader, { speed: 1, duration: Infinity, random: () => 0.5, ...settings });
    for await (const round of all) rounds.push(round);
  } catch (error) {
    fault = error;
  }
  return { reader, rounds, sends: rounds.flatMap(({ sends }) => sends), fault };
}
const read = (content, settings) => readFile(scratchFile("fcd.xml", content), settings);

test("the recorded sample gives a status for each record, spread over its timestep", async (context) => {
  const file = needShared(context, "traces/vehicles/fcd_friction_circles.xml");
  const { sends, rounds, fault } = await readFile(file, { random: seededRandom(1) });
  expect([sends.length, new Set(sends.map(({ vehicle }) => vehicle)).size, rounds.length]).toEqual([943, 26, 60]);
  expect(new Set(sends.map(({ time }) => time)).size).toBe(943);
  expect(sends.map(({ time }) => time)).toEqual(sends.map(({ time }) => time).sort((a, b) => a - b));
  expect(fault).toBeNull();
});

test("vehicles join and leave, and the run goes from the first vehicle to the last", async () => {
  const steps = [[], [car("a")], [car("a"), car("b")], [], [car("b")], [], []];
  const { rounds } = await read(fcd(...steps.map((cars, index) => step(3600 + index / 4, ...cars))), { speed: 0.25 });
  expect(rounds).toMatchObject([
    { end: 1, vehicles: 1, leaving: [], sends: [{ vehicle: "a", time: 0.5 }] },
    { end: 2, vehicles: 2, leaving: [], sends: [{ vehicle: "a" }, { vehicle: "b", time: 1.5 }] },
    { end: 4, vehicles: 1, leaving: ["a", "b"], sends: [{ vehicle: "b", time: 3.5 }] },
  ]);
});

test("clock times are read, and a duration cuts the file off", async () => {
  const times = ["23:59:59.00", "1:00:00:00.00", "1:00:00:01.00"];
  const { sends } = await read(fcd(...times.map((time) => step(time, car("a")))), { duration: 2 });
  expect(sends.map(({ time }) => time)).toEqual([0.5, 1.5]);
});

test("persons and containers are counted and send nothing", async () => {
  const { sends, reader } = await read(fcd(step(0, car("a"), '<person id="p" x="1" y="1"/>', '<container id="c"/>')));
  expect([sends.length, reader.skipped]).toEqual([1, 2]);
});

test.for([
  ["everything", 'x="1" y="2" pos="5" speed="3"', 'x="9" y="2" pos="13" speed="4"', { position: 13, speed: 4, x: 9 }],
  ["only speeds", 'speed="3"', 'speed="4"', { position: 8, speed: 4 }],
  ["only positions", 'pos="5"', 'pos="11"', { position: 11, speed: 3 }],
  ["only metres", 'x="0.00" y="0.00"', 'x="6.00" y="8.00"', { position: 10, speed: 5 }],
  ["only degrees", 'x="13.400000" y="60.000000"', 'x="13.400360" y="60.000000"', { speed: expect.closeTo(10, 1) }],
  ["negative values", 'pos="1" speed="1"', 'pos="-0.5" speed="-2"', { position: 0, speed: 2 }],
])("records with %s give a position and a speed", async ([, first, second, motion]) => {
  const { sends } = await read(fcd(step(0, car("a", first)), step(2, car("a", second))));
  expect(sends[1].motion).toMatchObject(motion);
});

test("SUMO's header settles whether coordinates are degrees", async () => {
  const body = fcd(step(0, car("a", 'x="0.000000" y="0.000000"')), step(1, car("a", 'x="3.000000" y="4.000000"')));
  const { sends } = await read(`<!-- <configuration><precision value="6"/></configuration> -->\n${body}`);
  expect(sends[1].motion.speed).toBe(5);
});

test("any text makes an id, and different texts make different ids", () => {
  expect(["flow.0", "007", "a/b#1+", "a%2Fb"].map(idFrom)).toEqual(["flow.0", "007", "a%2Fb%231%2B", "a%252Fb"]);
  const text = fc.string({ unit: "binary", minLength: 1, maxLength: 200, size: "max" });
  fc.assert(
    fc.property(text, (each) => {
      expect(isId(idFrom(each))).toBe(true);
      expect(idFrom(`${each}a`)).not.toBe(idFrom(`${each}b`));
    }),
  );
});

const LONG = fcd(...Array.from({ length: 5000 }, (_, time) => step(time, car(`wägen-${time}`))));

test("a file is read no further than it is played", async () => {
  const { reader } = await read(LONG, { duration: 10 });
  expect(reader.share).toBeLessThan(0.2);
});

test("gzip is read whatever the file's name, and a cut-off archive as far as it goes", async () => {
  const packed = gzipSync(LONG);
  expect((await read(packed)).sends).toEqual((await read(LONG)).sends);
  const { sends, fault } = await read(packed.subarray(0, packed.length / 2));
  expect(sends.length).toBeGreaterThan(2000);
  expect(fault.message).toMatch(/line \d{4}: the file is cut off/);
  expect((await read(packed.fill(7, 20, 200))).fault.message).toContain("the gzip data is damaged");
});

test.for([
  [`<fcd-export>\n<timestep time="0">\n${car("a")}\n<vehicle id="b" po`, 1, "line 4: the file is cut off"],
  [fcd(step(0, car("a"), "<vehicle id=b/>")), 1, "line 4: this is not well-formed XML: unquoted attribute value"],
  [fcd(step(0, car("a"), car("b", 'speed="1,5"'))), 1, 'line 4: speed is "1,5"; expected a number'],
  [fcd(step(5, car("a")), step(4, car("a"))), 1, "line 5: time runs backward"],
  [fcd(step("noon")), 0, `line 2: the timestep's time is "noon"`],
  [fcd(step(0, '<vehicle speed="1"/>')), 0, "line 3: a vehicle has no id"],
  [fcd(step(0, car("a", 'lane="x"'))), 0, 'line 3: the vehicle "a" has no pos'],
  [fcd(car("a")), 0, "line 2: a vehicle comes before the first timestep"],
  [fcd(step(0)), 0, "there is no <vehicle> record"],
  ["<routes/>", 0, 'line 1: the root element is "routes"'],
  ["time,count\n0,1\n", 0, "not well-formed XML"],
  ["", 0, "the file has no <fcd-export>"],
])("%j gives %i records and then %j", async ([content, records, message]) => {
  const { sends, fault } = await read(content);
  expect(sends).toHaveLength(records);
  expect(fault).toMatchObject({ exitCode: 2, message: expect.stringContaining(message) });
});

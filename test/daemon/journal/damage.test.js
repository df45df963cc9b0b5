import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { packBatch, recordsPart } from "../../../src/daemon/journal/format.ts";
import { replayJournal } from "../../../src/daemon/journal/replay.ts";
import { lastEntries } from "../../../src/daemon/journal/search.ts";
import { scratch } from "../../support/files.js";
import { RELEASE, recording, START } from "./support.js";

const STEPS = 9;

async function segment() {
  const recorded = recording(scratch());
  for (let batch = 0; batch < 3; batch++) await recorded.runAndFlush(STEPS / 3);
  const [path] = recorded.files();
  async function readAs(bytes) {
    writeFileSync(path, bytes);
    const listed = await lastEntries(recorded.directory, { all: true, last: 100 });
    return { listed, replayed: await replayJournal(recorded.directory, RELEASE) };
  }
  return { sound: readFileSync(path), readAs };
}

test("whatever bytes are overwritten, a decision is read as it was or a gap is named", async () => {
  const { sound, readAs } = await segment();
  const damage = [fc.nat(sound.length - 1), fc.uint8Array({ minLength: 1, maxLength: 16 })];
  const property = fc.asyncProperty(...damage, async (at, noise) => {
    const bytes = Buffer.from(sound);
    Buffer.from(noise).copy(bytes, at);
    const { listed, replayed } = await readAs(bytes);
    expect(listed.entries.length === STEPS || listed.gaps.length > 0).toBe(true);
    expect(replayed.decisions === STEPS || replayed.gaps.length > 0).toBe(true);
    expect(replayed.different).toBe(0);
  });
  const timesAreNaN = [8, new Uint8Array(16).fill(255)];
  await fc.assert(property, { seed: 1, numRuns: 50, examples: [timesAreNaN] });
});

test.for([
  "{",
  "null",
  '{"kind":"decision","time":1}',
  '{"kind":"decision","time":1,"decision":{"proposal":{"kind":"hold"},"guards":[null]}}',
  '{"kind":"event","time":1e300,"text":""}',
])("the line %s under a sound checksum is a gap, and the rest is read", async (line) => {
  const { sound, readAs } = await segment();
  const batch = packBatch([recordsPart([line])], { from: START, to: START });
  const { listed, replayed } = await readAs(Buffer.concat([sound, ...batch]));
  const gaps = [expect.stringContaining("some records are damaged")];
  expect(listed).toMatchObject({ entries: { length: STEPS }, gaps });
  expect(replayed).toMatchObject({ decisions: STEPS, different: 0, gaps });
});

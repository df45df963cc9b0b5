import { expect, test } from "vitest";
import { Faults } from "../../src/daemon/faults.ts";

function watched() {
  const state = { now: 0, lines: [] };
  const record = (line) => state.lines.push(line);
  return Object.assign(state, { faults: new Faults({ warn: record, info: record }, () => state.now) });
}

test("a fault that ten targets share is logged once, and ends with the last of them", () => {
  const { faults, lines } = watched();
  const sources = Array.from({ length: 10 }, (_, i) => `target ${i}`);
  for (const source of [...sources, ...sources]) faults.set(source, "it is down; start it");
  for (const source of sources.slice(1)) faults.set(source);
  expect(lines).toEqual(["it is down; start it"]);
  faults.set(sources[0]);
  expect(lines).toEqual(["it is down; start it", "resolved: it is down"]);
  expect(faults.current()).toEqual([]);
});

test("a fault that comes and goes is logged once in five minutes", () => {
  const state = watched();
  for (; state.now < 590; state.now++) state.faults.set("gateway", ...(state.now % 2 ? [] : ["down"]));
  expect(state.lines).toEqual(["down", "resolved: down", "down", "resolved: down"]);
});

test("an outage whose cause changes is one fault, and the status has the latest cause", () => {
  const { faults, lines } = watched();
  const [reset, refused] = ["reset", "refused"].map((cause) => `cannot reach it at http://a:1: ${cause}; start it`);
  const other = "cannot reach it at http://a:2: reset; start it";
  for (const message of [reset, refused]) faults.set("gateway", message);
  faults.set("other", other);
  expect(faults.current()).toEqual([refused, other]);
  faults.set("gateway");
  expect(lines).toEqual([reset, other, "resolved: cannot reach it at http://a:1: reset"]);
});

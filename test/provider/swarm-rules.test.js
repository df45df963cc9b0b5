import { expect, test } from "vitest";
import { nextStep } from "../../src/provider/swarm/rollout.ts";
import { amountsOf } from "../../src/provider/swarm/service-spec.ts";

test.for(["128m", "128M", "128Mi", "128MB", " 128 MiB", "0.125Gi", "131072k", "134217728"])(
  "the memory %j is 128 MiB",
  (memory) => {
    expect(amountsOf({ memory }, "limits").MemoryBytes).toBe(2 ** 27);
  },
);

test.for([
  ["500m", 5e8],
  ["0.5", 5e8],
  [".5", 5e8],
  ["1", 1e9],
  ["2000m", 2e9],
  ["500000000", 5e8],
  ["", 0],
])("the CPU %j is %d nano-CPUs", ([cpu, nano]) => {
  expect(amountsOf({ cpu }, "limits").NanoCPUs).toBe(nano);
});

test.for([{ memory: "128" }, { memory: "lots" }, { memory: "-1m" }, { cpu: "0,5" }, { cpu: "50%" }, { cpu: "50000" }])(
  "%j is refused",
  (stated) => {
    expect(() => amountsOf(stated, "requests")).toThrow(`requests.${Object.keys(stated)}: expected`);
  },
);

const SETTLED = {
  phase: "settled",
  needsScaling: false,
  unplaced: null,
  withoutStranded: null,
  unchangedSeconds: 0,
  exhaustedSeconds: 0,
  trial: null,
  nodeWithImage: null,
};
const trial = (more) => ({
  isPromoted: false,
  seconds: 20,
  failures: [],
  unplaced: null,
  runningSeconds: 0,
  readySeconds: 0,
  ...more,
});
const passed = trial({ runningSeconds: 9, readySeconds: 3 });
const noRoom = (seconds) => ({ reason: "insufficient resources", seconds });

test.for([
  ["nothing is due", {}, null],
  ["a count waits for a rollout", { phase: "updating", needsScaling: true }, null],
  ["a count need not wait for a rollback", { phase: "rolling back", needsScaling: true }, "scale"],
  ["a paused rollout is left alone", { phase: "paused" }, null],
  ["a paused rollout is undone, not resumed, for a count", { phase: "paused", needsScaling: true }, "roll back"],
  ["a passed trial waits for the rollout before it", { phase: "updating", trial: passed }, null],
  ["the count comes first, so that a rollback keeps it", { needsScaling: true, trial: passed }, "scale"],
  ["tasks that Swarm has given up on are dropped", { withoutStranded: 0 }, "drop stranded"],
  ["they wait for a rollout", { phase: "updating", withoutStranded: 0 }, null],
  ["they do not resume a paused one", { phase: "paused", withoutStranded: 0 }, null],
  ["a passed trial is promoted", { trial: passed }, "promote"],
  ["a trial that has only just answered is not", { trial: trial({ readySeconds: 1 }) }, null],
  ["one failure is forgiven", { trial: trial({ failures: ["x"] }) }, null],
  ["two are not", { trial: trial({ failures: ["x", "exit 1"] }) }, "end trial", "ended (exit 1)"],
  ["a trial that never answers ends", { trial: trial({ runningSeconds: 300 }) }, "end trial", "not ready in 5 min"],
  ["a trial without room ends", { trial: trial({ unplaced: noRoom(90) }) }, "end trial", "insufficient resources"],
  ["a trial that never starts ends", { trial: trial({ seconds: 900 }) }, "end trial", "did not start"],
  ["a promoted trial serves during the rollout", { phase: "updating", trial: trial({ isPromoted: true }) }, null],
  ["it makes room", { phase: "updating", unplaced: noRoom(0), trial: trial({ isPromoted: true }) }, "end trial"],
  ["it is not promoted twice", { phase: "rolled back", trial: { ...passed, isPromoted: true } }, "end trial"],
  [
    "a rollout whose trial keeps ending is undone",
    { phase: "updating", trial: trial({ isPromoted: true, failures: ["x", "exit 1"] }) },
    "roll back",
    "ended (exit 1)",
  ],
  ["a rollout without room is undone", { phase: "updating", unplaced: noRoom(90) }, "roll back", "no room"],
  ["a rollout that stands still is undone", { phase: "updating", unchangedSeconds: 900 }, "roll back", "did not start"],
])("%s", ([, view, kind, failure]) => {
  const step = nextStep({ ...SETTLED, ...view });
  expect([step?.kind ?? null, step?.failure ?? undefined]).toEqual([kind, failure && expect.stringContaining(failure)]);
});

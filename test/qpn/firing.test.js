import { describe, expect, it } from "vitest";
import { NetError } from "../../src/qpn/check.ts";
import { fixed, resource, stock } from "../../src/qpn/models/parts.ts";
import { at, expectNear, exponential, forRequests, forSeconds, sinkOf, sourceOf, start, station } from "./nets.js";

const move = (from, to, more) => ({
  name: `${from}to${to}`,
  inputs: [resource(from)],
  outputs: [resource(to)],
  ...more,
});
const requests = (name, request) => ({ name, tokens: { request } });

/** The tokens in A and B, once `count` tokens have been taken by one of two rivals. */
function contest(count, toA, toB, inB = 0) {
  const places = [stock("P", count), stock("A", 0), stock("B", inB)];
  const simulation = start({ places, transitions: [move("P", "A", toA), move("P", "B", toB)] });
  simulation.advance(0);
  return [simulation.count("A"), simulation.count("B")];
}

describe("immediate transitions", () => {
  it("yield to a higher priority, whatever their weight", () => {
    expect(contest(100, { weight: 1000 }, { priority: 1 })).toEqual([0, 100]);
  });

  it("are drawn by weight", () => {
    expectNear(contest(40_000, { weight: 3 }, {})[0], 30_000, 0.01);
    expectNear(contest(40_000, {}, {})[0], 20_000, 0.015);
  });

  it("are drawn by weight even when the weights are huge or tiny", () => {
    expectNear(contest(40_000, { weight: 3e300 }, { weight: 1e300 })[0], 30_000, 0.01);
    expectNear(contest(40_000, { weight: 3e-300 }, { weight: 1e-300 })[0], 30_000, 0.01);
  });

  it("join the shortest place", () => {
    expect(contest(14, { shortest: "A" }, { shortest: "B", weight: 99 }, 10)).toEqual([12, 12]);
  });

  it("stop at an inhibitor's weight", () => {
    expect(contest(10, { priority: 1, inhibitors: [at("A", { weight: 3 })] }, {})).toEqual([3, 7]);
  });

  it("take and put as many tokens as their arcs weigh", () => {
    expect(contest(7, { priority: 1, inputs: [resource("P", 3)], outputs: [resource("A", 2)] }, {})).toEqual([4, 1]);
  });

  it("may move more tokens at one instant than a loop is allowed", () => {
    expect(contest(1_200_000, { priority: 1 }, {})).toEqual([1_200_000, 0]);
  });
});

describe("timed transitions", () => {
  it("fire once for each delay while they stay enabled", () => {
    const simulation = start({
      places: [stock("P", 3), stock("A", 0)],
      transitions: [move("P", "A", { delay: fixed(2) })],
    });
    const seen = [1.9, 2, 5, 50].map((time) => simulation.advance(time) && simulation.count("A"));
    expect(seen).toEqual([0, 1, 2, 3]);
    expect(simulation.advance(Infinity)).toBe("dead");
  });

  it("start afresh after they have been disabled", () => {
    const simulation = start({
      places: [stock("P", 1), stock("A", 0), stock("Stop", 0), stock("Gone", 0)],
      transitions: [
        move("P", "A", { delay: fixed(5), inhibitors: [at("Stop")] }),
        move("Stop", "Gone", { delay: fixed(1) }),
      ],
    });
    simulation.advance(3);
    simulation.add("Stop", 1, "resource");
    expect([8.9, 9].map((time) => simulation.advance(time) && simulation.count("A"))).toEqual([0, 1]);
  });

  it("race in proportion to their rates", () => {
    const transitions = [move("P", "A", { delay: exponential(1) }), move("P", "B", { delay: exponential(3) })];
    const simulation = start({ places: [stock("P", 40_000), stock("A", 0), stock("B", 0)], transitions });
    simulation.advance(Infinity);
    expectNear(simulation.count("A"), 30_000, 0.01);
  });

  it("fire at the very end of a stretch of their speed, and not after the pause that follows", () => {
    const speed = { times: [0, 3, 10], values: [1, 0, 1] };
    const simulation = start({ places: [{ name: "A" }], transitions: [sourceOf("A", fixed(1), { speed })] });
    expect([3, 10.5, 11].map((time) => simulation.advance(time) && simulation.count("A"))).toEqual([3, 3, 4]);
  });
});

describe("requests", () => {
  it("are served and taken by colour", () => {
    const slow = at("Q", { colour: "slow" });
    const queue = { discipline: "is", service: fixed(1), serviceByColour: { slow: fixed(5) } };
    const simulation = start({
      colours: { slow: "request" },
      places: [{ name: "Q", queue, tokens: { request: 2, slow: 3 } }],
      transitions: [{ name: "Out", inputs: [slow] }],
    });
    expect([4, 5].map((time) => simulation.advance(time) && simulation.count("Q"))).toEqual([5, 2]);
    expect(simulation.totals()).toMatchObject({ stays: 3, staySeconds: 15 });
  });

  it("inhibit while queued only if the arc names no colour", () => {
    const moved = (inhibitor) => {
      const simulation = start({
        places: [
          { ...requests("Q", 1), queue: { discipline: "fcfs", service: fixed(9) } },
          stock("P", 1),
          stock("A", 0),
        ],
        transitions: [move("P", "A", { inhibitors: [inhibitor] })],
      });
      simulation.advance(1);
      return simulation.count("A");
    };
    expect([moved(at("Q")), moved(at("Q", { colour: "request" }))]).toEqual([0, 1]);
  });

  it("keep the age with which they are added", () => {
    const simulation = start({ ...station(1, fixed(1)).net, transitions: [sinkOf("Q")] });
    simulation.add("Q", 2, "request", 10);
    simulation.advance(Infinity);
    expect(simulation.totals().staySeconds).toBe(11 + 12);
  });
});

describe("a faulty net", () => {
  const [P, A] = [{ name: "P" }, { name: "A" }];
  const feed = sourceOf("P", exponential(1));
  const loop = (more) => [{ name: "Spin", inputs: [at("P")], outputs: [at("P")], ...more }];

  it.each([
    ["an unknown place", [P], [feed, sinkOf("Nowhere")], /transition "fromNowhere": unknown place "Nowhere"/],
    ["an unknown colour", [{ name: "P", tokens: { red: 1 } }], [], /place "P": unknown colour "red"/],
    ["a name used twice", [P, P], [], /place "P": the name is used twice/],
    ["a negative time", [P], [sourceOf("P", exponential(-1))], /transition "toP": .* not -1/],
    ["a negative rate", [P], [{ ...feed, speed: { times: [0], values: [-2] } }], /transition "toP": .* not -2/],
    ["an immediate source", [P], [sourceOf("P")], /transition "toP": .*without end/],
    ["an immediate loop", [P], [feed, ...loop()], /transition "Spin": .*endless loop/],
    ["a timed loop with no delay", [P], [feed, ...loop({ delay: fixed(0) })], /transition "Spin": .*endless loop/],
    [
      "a loop through a queue with no delay",
      [{ ...P, queue: { discipline: "ps", service: fixed(0) } }],
      [feed, ...loop()],
      /transition "Spin": .*endless loop/,
    ],
    [
      "a loop that multiplies tokens",
      [P],
      [feed, ...loop({ outputs: [at("P", { weight: 50 })] })],
      /place "P": it grows without bound/,
    ],
    ["no sink", [A, P], [feed], /place "P": it grows without bound/],
    [
      "a loop that no request leaves",
      [requests("P", 1)],
      loop({ delay: exponential(1) }),
      /no more requests leave.*place "P"/,
    ],
    [
      "a deadlock",
      [A, requests("P", 2)],
      [{ name: "Out", inputs: [at("P"), resource("A")] }],
      /no more requests leave.*place "P"/,
    ],
  ])("is refused by name for %s", (_, places, transitions, message) => {
    let error;
    try {
      forRequests({ net: { places, transitions } }, 1000);
    } catch (caught) {
      error = caught;
    }
    expect(error).toBeInstanceOf(NetError);
    expect(error.message).toMatch(message);
  });

  it("that only stops can still be run for a time", () => {
    const report = forSeconds({ net: { places: [requests("P", 2)], transitions: [] } }, 10);
    expect(report).toMatchObject({ population: 2, throughput: 0, responseTime: null, stable: true });
  });
});

import { expect, test } from "vitest";
import { openNetFile } from "../../../src/analysis/simulator/net-file.ts";
import { expectNear, report } from "./support.js";

const V1 = "test/fixtures/net-v1.yml";

test("a net of format 1 keeps its meaning", async () => {
  const free = { place: "Free", colour: "resource" };
  const urgent = (place) => [{ place, colour: "urgent" }];
  expect(await openNetFile(V1).netAt({})).toMatchObject({
    colours: { urgent: "request" },
    places: [
      { name: "Door" },
      { name: "Free", tokens: { resource: 3 } },
      { name: "Held", tokens: { urgent: 1 } },
      {
        name: "Server",
        queue: {
          discipline: "ps",
          servers: 2,
          service: { type: "exponential", mean: 0.25 },
          serviceByColour: { urgent: { type: "erlang", phases: 4, mean: 0.1 } },
        },
      },
      { name: "Disk", queue: { discipline: "fcfs", service: { type: "empirical", values: [0.005, 0.02] } } },
    ],
    transitions: [
      { name: "Arrive", delay: { type: "h2", mean: 0.5, probability: 0.1 }, speed: { times: [0, 60], values: [1, 2] } },
      {
        name: "Start",
        inputs: [{ place: "Door" }, free],
        inhibitors: [{ place: "Disk", weight: 5 }],
        priority: 1,
        shortest: "Server",
        weight: 2,
      },
      { name: "Store", inputs: [{ place: "Server" }], outputs: [{ place: "Disk" }] },
      { name: "Leave", outputs: [free] },
      {
        name: "Release",
        delay: { type: "lognormal", mean: 1, cv: 1.5 },
        inputs: urgent("Held"),
        outputs: urgent("Server"),
      },
      { name: "Finish", delay: { type: "deterministic", mean: 1 }, inputs: urgent("Server") },
    ],
    instances: ["Server"],
  });
});

test("a net of format 1 runs, and passes what arrives", async () => {
  expectNear((await report("--requests 50000 --seed 1", V1)).throughput, 4, 0.05);
});

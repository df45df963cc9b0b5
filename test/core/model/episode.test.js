import { expect, test } from "vitest";
import { assumedReplica } from "../../../src/core/model/candidates.ts";
import { beginEpisode, hasPassedUnaided, isOver, prolong } from "../../../src/core/model/episode.ts";
import { initialModel } from "../../../src/core/model/service-model.ts";

const target = { routing: "round-robin", slo: { latency: 1, attainment: 0.99 } };

/** A window of a function that takes 100 ms, at `load` requests a second for each of four replicas. */
function reading(load, figures) {
  const latencies = { latency: 0.1, serviceTime: null, refused: 0, late: 0, lateWindows: 1 };
  return { windows: 1, requests: 400, replicas: 4, load, throughput: load, ...latencies, ...figures };
}

const borne = () => ({
  ...initialModel(),
  replica: assumedReplica(1, 0.1),
  evidence: [reading(5, { windows: 30, lateWindows: 30 })],
});

function episodeOf(readings) {
  const episode = beginEpisode(borne());
  for (const [load, late] of readings) prolong(episode, reading(load, { late }));
  return episode;
}

const episodeAt = (loads, late = 0.2) => episodeOf(loads.map((load) => [load, late]));

const steady = (load, windows = 10) => Array(windows).fill(load);

test.for([
  ["ends with no relief", true, episodeAt(steady(5)), reading(5)],
  ["ends with less relief than it has withstood", true, episodeAt([...steady(5), 2.5]), reading(2)],
  ["ends with the first relief", false, episodeAt(steady(5)), reading(3)],
  ["grows with the load", false, episodeOf([[4.9, 0.02], ...steady([7, 0.3])]), reading(4.9)],
  ["is only just too late", false, episodeAt(steady(5), 0.03), reading(5)],
  ["leaves the function slower", false, episodeAt([...steady(5), 2.5]), reading(2, { latency: 0.16 })],
  ["came at a load that was never borne", false, episodeAt(steady(7)), reading(7)],
  ["is as short as a chance queue", false, episodeAt(steady(5, 3)), reading(5)],
  ["has lasted for an hour", false, episodeAt(steady(5, 180)), reading(5)],
  ["makes nearly all late", false, episodeAt([...steady(5), 2.5], 0.9), reading(2)],
])("an episode that %s has passed unaided: %s", ([, expected, episode, end]) => {
  expect(hasPassedUnaided(episode, end, target)).toBe(expected);
});

test("a lull of a few requests does not end a long episode", () => {
  const episode = episodeAt(steady(5), 0.05);
  const lull = reading(5, { requests: 150 });
  expect(isOver(episode, lull)).toBe(false);
  prolong(episode, reading(5, { late: 0.05 }));
  expect([isOver(episode, lull), isOver(episode, lull)]).toEqual([false, true]);
});

test("what is learned during an episode leaves the evidence from before it alone", () => {
  const model = borne();
  const { before } = beginEpisode(model);
  model.evidence[0].late = 0.2;
  expect(before.evidence).toEqual(borne().evidence);
});

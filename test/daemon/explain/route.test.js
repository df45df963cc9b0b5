import { expect, test, vi } from "vitest";
import { createExplainer } from "../../../src/daemon/api/targets.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { fakeCluster, runDaemon } from "../support.js";

const explain = async (daemon, query = "") => (await daemon.get(`/targets/app/explain${query}`)).json();
const linesOf = ({ sections }, title) => sections.find((section) => section.title === title).lines;

test("the route explains exactly the round asked for, also after a restart", async () => {
  const [cluster, directory] = [await fakeCluster(), scratch()];
  const first = await runDaemon(directory, cluster.config);
  await expect.poll(() => cluster.replicas.app).toBe(11);
  // On a busy machine, a round may have no reading.
  await expect.poll(async () => (await first.status()).targets.app.replicas).toBe(11);
  await first.turns(2);
  const { time } = await first.status();
  const hold = await explain(first, `?at=${time}`);
  expect(hold).toMatchObject({ time, headline: "app stayed at 11 replicas", lastChange: { replicas: 11 } });
  await first.stop();

  const second = await runDaemon(directory, cluster.config);
  const change = await explain(second, `?at=${hold.lastChange.time}`);
  expect(change.headline).toMatch(/^app was scaled up from \d+ to 11 replicas$/);
  expect(change.outcome).toMatchObject({ write: { result: "took" }, ready: { isReached: true, replicas: 11 } });

  const all = await fuzzyscale(["explain", "--at", change.time.toFixed(3), "--url", second.url, "--json"]);
  expect(JSON.parse(all.stdout)).toMatchObject({ changes: [{ target: "app", time: change.time }], unchanged: [] });

  const refusals = {
    "/targets/ap/explain": [404, 'unknown target "ap"; did you mean "app"?\n'],
    "/targets/app/explain?at=5": [404, "no decision about app is recorded up to that time\n"],
    "/targets/app/explain?at=noon": [400, "at: expected seconds since 1970\n"],
    "/targets/%zz/explain": [400, "the target's name is not properly percent-encoded\n"],
  };
  for (const [path, expected] of Object.entries(refusals)) {
    const response = await second.get(path);
    expect([response.status, await response.text()]).toEqual(expected);
  }
  await second.stop();
});

test("a dry run explains from memory, and says that nothing was written", async () => {
  const cluster = await fakeCluster();
  const daemon = await runDaemon(scratch(), cluster.config, { flags: ["--dry-run"] });
  await daemon.turns(2);
  // On a busy machine, a round may have no reading.
  const explanation = await vi.waitFor(async () => {
    const latest = await explain(daemon);
    expect(latest.headline).toMatch(/^app would have been scaled up from 1 to \d+ replicas \(dry run\)$/);
    return latest;
  }, 15_000);
  expect(linesOf(explanation, "What then happened")).toContain("nothing was written, as this is a dry run");
  await daemon.stop();
});

test("only four explanations wait for the journal, and their places are given back", async () => {
  const reads = [];
  const journal = { latest: () => new Promise((_, reject) => reads.push(reject)) };
  const explainer = createExplainer({ journal, config: {}, targets: new Map() });
  const ask = () => explainer("app", new URLSearchParams());
  const waiting = Promise.allSettled([ask(), ask(), ask(), ask()]);
  await expect(ask()).rejects.toMatchObject({ status: 503 });
  for (const reject of reads) reject(new Error("the disk is gone"));
  await waiting;
  void ask();
  expect(reads).toHaveLength(5);
});

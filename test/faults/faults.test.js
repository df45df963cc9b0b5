import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFile } from "../support/files.js";
import { smallDisk } from "./disk.js";
import { MESSAGE_COST, openSite, PATIENTLY, VEHICLES } from "./site.js";
import { watchDaemon } from "./watch.js";

/** Every fault comes once. With this set they go on coming for so long, and last from one round to three windows. */
const MINUTES = Number(process.env.FUZZYSCALE_FAULT_MINUTES ?? 0);
/** In rounds, for the first cycle and those after it. A window is four. */
const OUTAGES = [6, 1, 12, 3];
const NEEDED = Math.ceil(VEHICLES * MESSAGE_COST);

const isDeciding = ({ decision }) => decision.proposal.kind === "predictive";
const isWell = (round) => isDeciding(round) && round.faults.length === 0;

function expectPrompt(rounds) {
  expect(rounds.length, JSON.stringify(rounds.map(({ reason, faults }) => [reason, faults]))).toBeLessThanOrEqual(3);
}

/**
 * Brings a fault about, holds it for `outage` rounds from when the daemon shows it, and ends it. `mend` resolves when
 * the service is back. A fault that `blinds` leaves the daemon nothing to decide on.
 */
async function endure(run, { inflict, named, mend, blinds = true }) {
  await inflict();
  const { daemon } = run;
  await daemon.until((round) => round.faults.some((fault) => named.test(fault)) && isDeciding(round) !== blinds);
  const during = await daemon.turns(run.outage);
  // One read that began before the fault may still come in.
  if (blinds) expect(new Set(during.filter(isDeciding).map(({ reason }) => reason)).size).toBeLessThanOrEqual(1);
  await mend();
  expectPrompt(await daemon.until(isWell));
  // The window that follows still has the gap in it.
  await daemon.turns(4);
  const warnings = daemon.log.flatMap(({ level, msg }) => (level === "info" ? [] : [msg]));
  expect(warnings.filter((warning) => named.test(warning))).toHaveLength(1);
  expect(warnings).toEqual([...new Set(warnings)]);
}

const FAULTS = {
  "the broker is killed"(run) {
    const { broker, prometheus } = run.site;
    async function inflict() {
      await broker.kill();
      await expect.poll(prometheus.lastScrape, PATIENTLY).toMatchObject({ lastError: expect.stringContaining("503") });
    }
    async function mend() {
      await broker.start();
      // Its clients come back in their own time, and the daemon is not one of them.
      await expect.poll(prometheus.lastScrape, PATIENTLY).toMatchObject({ health: "up" });
    }
    return endure(run, { inflict, named: /has no messages_total/, mend });
  },

  "Prometheus is killed"(run) {
    const { kill, start } = run.site.prometheus;
    return endure(run, { inflict: kill, named: /^cannot reach Prometheus.*connection/, mend: start });
  },

  "the gateway is killed"(run) {
    const { kill, start } = run.site.gateway;
    return endure(run, { inflict: kill, named: /^cannot reach OpenFaaS.*connection/, mend: start });
  },

  async "a replica is killed"({ site, daemon }) {
    const [victim] = site.gatherers();
    process.kill(victim, "SIGKILL");
    await expect.poll(site.gatherers).not.toContain(victim);
    await expect.poll(() => site.replicas().replicas - site.replicas().ready, PATIENTLY).toBe(0);
    expectPrompt(await daemon.until(isWell));
    await expect.poll(() => site.gatherers().length).toBeGreaterThanOrEqual(NEEDED);
  },

  "the gateway's replies hang"(run) {
    const { signal } = run.site.gateway;
    const named = /^cannot reach OpenFaaS.*no answer in time/;
    return endure(run, { inflict: () => signal("SIGSTOP"), named, mend: () => signal("SIGCONT") });
  },

  async "the disk fills and the daemon is killed"(run) {
    const file = join(run.state, "knowledge.json");
    let saved;
    async function inflict() {
      run.disk.fill();
      await run.daemon.kill("SIGKILL");
      saved = readFileSync(file, "utf8");
      await run.startDaemon();
      // A cold process on a busy machine can spend rounds on its first replies.
      expectPrompt((await run.daemon.until(isDeciding)).filter(({ replicas }) => replicas !== null));
      expect(run.daemon.log.map(({ msg }) => msg)).toContainEqual(expect.stringMatching(/^restored the knowledge/));
    }
    function mend() {
      expect(readFileSync(file, "utf8")).toBe(saved);
      run.disk.free();
    }
    await endure(run, { inflict, named: /cannot save the knowledge/, mend, blinds: false });
    expect(readFileSync(file, "utf8")).not.toBe(saved);
  },

  "the broker hangs"(run) {
    const { broker, prometheus } = run.site;
    async function inflict() {
      broker.signal("SIGSTOP");
      await expect.poll(prometheus.lastScrape, PATIENTLY).toMatchObject({ health: "down" });
    }
    async function mend() {
      broker.signal("SIGCONT");
      await expect.poll(prometheus.lastScrape, PATIENTLY).toMatchObject({ health: "up" });
    }
    return endure(run, { inflict, named: /has no messages_total/, mend });
  },
};

function expectNoBlindDecrease(daemons, fault) {
  const decreases = daemons.flatMap(({ log }) => log.filter(({ from, to }) => to < from));
  expect(
    decreases.filter(({ to }) => to < NEEDED),
    fault,
  ).toEqual([]);
  const blind = daemons.flatMap(({ rounds }) => rounds.filter(({ decision }) => !decision.traffic));
  expect(
    blind.filter(({ replicas, decision }) => decision.replicas < replicas).map(({ reason }) => reason),
    fault,
  ).toEqual([]);
}

test("under load, the daemon outlives every fault, holds while it is blind, recovers and says so once", {
  timeout: 300_000 + MINUTES * 60_000,
}, async (context) => {
  const disk = await smallDisk(context);
  const site = await openSite(context);
  const state = join(disk.directory, "state");
  // Without the concurrency, a new daemon may try too few replicas in order to learn it, which no fault is to blame for.
  const target = { name: "gatherer", concurrency: 1, slo: { latency: "2s" }, replicas: { min: 1, max: 6 } };
  const config = { interval: "500ms", window: "2s", api: { listen: 0 }, state: { directory: state }, ...site.config };
  const file = scratchFile(
    "config.yml",
    JSON.stringify({ ...config, targets: [{ ...target, metrics: { preset: "traffic" } }] }),
  );
  const daemons = [];
  const run = { site, disk, state };
  run.startDaemon = async () => {
    run.daemon = await watchDaemon(file);
    daemons.push(run.daemon);
  };
  await run.startDaemon();
  await run.daemon.until((round) => isWell(round) && round.ready >= NEEDED);

  const end = performance.now() + MINUTES * 60_000;
  for (let cycle = 0; cycle === 0 || performance.now() < end; cycle++) {
    run.outage = OUTAGES[cycle % OUTAGES.length];
    for (const [fault, inflict] of Object.entries(FAULTS)) {
      await inflict(run).catch((error) => {
        error.message = `when ${fault}: ${error.message}`;
        throw error;
      });
      expectNoBlindDecrease(daemons, fault);
      expect(site.replicas().replicas, fault).toBeGreaterThanOrEqual(NEEDED);
    }
  }
  expect((await run.daemon.kill("SIGTERM")).exitCode).toBe(0);
});

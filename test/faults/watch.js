import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { spawnDaemon } from "../support/daemon.js";
import { PATIENTLY } from "./site.js";

/** Starts the daemon, and keeps its log and the status of each round. */
export async function watchDaemon(configFile) {
  const { child, log, url } = await spawnDaemon(configFile, { buffer: false });
  const isRunning = () => child.exitCode === null && child.signalCode === null;

  const rounds = [];
  async function record() {
    while (isRunning()) {
      const status = await fetch(`${url}/status`)
        .then((reply) => reply.json())
        .catch(() => null);
      if (status?.time && status.time !== rounds.at(-1)?.time) {
        rounds.push({ time: status.time, faults: status.faults, ...status.targets.gatherer });
      }
      await sleep(100);
    }
  }
  const recording = record();

  /** The rounds from now on, up to the first for which `isLast(round, count)` holds. */
  async function until(isLast) {
    const now = Date.now() / 1000;
    const since = () => rounds.filter(({ time }) => time > now);
    const last = () => since().findIndex((round, index) => isLast(round, index + 1));
    const outcome = () => last() >= 0 || !isRunning() || JSON.stringify([rounds.at(-1), log.slice(-5)]);
    await expect.poll(outcome, PATIENTLY).toBe(true);
    expect(isRunning(), `the daemon ended by itself: ${JSON.stringify(log.slice(-5))}`).toBe(true);
    return since().slice(0, last() + 1);
  }

  async function kill(signal) {
    expect(isRunning()).toBe(true);
    child.kill(signal);
    await recording;
    return child;
  }
  return { log, rounds, until, turns: (wanted) => until((_, count) => count === wanted), kill };
}

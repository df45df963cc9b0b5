import { setTimeout as sleep } from "node:timers/promises";

const PAUSE_SECONDS = 3;

/**
 * Repeats `check` until it no longer throws, and returns its result. The limit only keeps a broken run from hanging,
 * so it is several times what the wait takes.
 */
export async function eventually(what, check, { minutes = 10 } = {}) {
  const deadline = performance.now() + minutes * 60_000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (performance.now() > deadline) throw new Error(`waited ${minutes} minutes for ${what}: ${error.message}`);
    }
    await sleep(PAUSE_SECONDS * 1000);
  }
}

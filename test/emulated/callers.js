// Calls to a function through the gateway, from this machine.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

/** Longer than the gateway's own limit. */
const CALL_SECONDS = 90;

/** One call to `whoami`, which answers with its version and its container. A call that fails has a `fault`. */
export async function call(testbed) {
  try {
    const url = `http://${testbed.manager.address}:8080/function/whoami`;
    const response = await fetch(url, { signal: AbortSignal.timeout(CALL_SECONDS * 1000) });
    const body = await response.text();
    const [, version, replica] = /^(\w+) (\w{12})$/.exec(body) ?? [];
    if (response.status === 200 && replica) return { version, replica };
    return { fault: `${new Date().toISOString()} ${response.status} ${body}` };
  } catch (error) {
    return { fault: `${new Date().toISOString()} ${error.cause ?? error}` };
  }
}

export async function answeredCall(testbed) {
  const answer = await call(testbed);
  assert.equal(answer.fault, undefined);
  return answer;
}

/** Each caller waits for its answer before it calls again, so the load adapts to however slow the guests are. */
class Callers {
  answers = [];
  #testbed;
  #loops = [];
  #count = 0;
  #pause = 0;

  constructor(testbed) {
    this.#testbed = testbed;
  }

  /** From now on `count` callers, which pause for `pause` seconds between calls. */
  set({ count, pause = 0 }) {
    for (let index = this.#count; index < count; index++) this.#loops.push(this.#loop(index));
    this.#count = count;
    this.#pause = pause;
  }

  async #loop(index) {
    do {
      const answer = await call(this.#testbed);
      this.answers.push(answer);
      await sleep((answer.fault ? 1 : this.#pause) * 1000);
    } while (index < this.#count);
  }

  async stop() {
    this.#count = 0;
    await Promise.all(this.#loops);
  }
}

/** Runs `work` under calls, requires that every one of them was answered, and returns the answers. */
export async function underCalls(testbed, load, work) {
  const callers = new Callers(testbed);
  callers.set(load);
  try {
    await work(callers);
  } finally {
    await callers.stop();
  }
  const faults = callers.answers.flatMap(({ fault }) => fault ?? []);
  assert.equal(
    faults.length,
    0,
    `${faults.length} of ${callers.answers.length} calls were lost:\n${faults.join("\n")}`,
  );
  return callers.answers;
}

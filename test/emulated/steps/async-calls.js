import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { ROUTER } from "../network.js";
import { containers, report, untilServing } from "../observe.js";
import { note } from "../report.js";
import { eventually } from "../wait.js";

const CALLS = 20;
const CALLBACK_PORT = 8098;

export async function asyncCalls(testbed) {
  const { manager } = testbed;
  const answered = new Set();
  const callback = createServer(({ headers }, response) => {
    if (headers["x-function-status"] === "200") answered.add(headers["x-call-id"]);
    response.end();
  });
  async function post() {
    const headers = { "x-callback-url": `http://${ROUTER}:${CALLBACK_PORT}/` };
    const reply = await fetch(`http://${manager.address}:8080/async-function/whoami`, { method: "POST", headers });
    assert.equal(reply.status, 202, await reply.text());
    return reply.headers.get("x-call-id");
  }
  await once(callback.listen(CALLBACK_PORT, ROUTER), "listening");
  try {
    const [provider] = await containers(manager, "fuzzyscale_provider");
    const accepted = await Promise.all(Array.from({ length: CALLS }, post));
    await manager.docker("kill", provider);
    const before = answered.size;
    assert(before < CALLS, "the queue was empty before the kill");
    await eventually("every callback", () => assert.deepEqual([...answered].sort(), accepted.sort()));
    note(`${before} of ${CALLS} calls were answered before the provider was killed, and the rest after`);
    await untilServing(testbed);
    await eventually("the gateway to reach the new provider", post);
    await eventually("the daemon to see the queue", async () => {
      assert.equal((await report(testbed, "status")).targets.whoami.queue?.backlog, 0);
    });
  } finally {
    callback.close().closeAllConnections();
  }
}

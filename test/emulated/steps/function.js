// The life of a user's function: deployed, scaled, updated and killed.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { answeredCall, underCalls } from "../callers.js";
import { ROUTER } from "../network.js";
import { containers, gatewayApi, replicaCount, report, services, statusReader } from "../observe.js";
import { note } from "../report.js";
import { eventually } from "../wait.js";

/** The function's `fuzzyscale.replicas.max`. */
const MAX_REPLICAS = 3;
/** Enough to keep every replica busy, and to keep one replica half busy. */
const HEAVY = { count: 2 * MAX_REPLICAS };
const LIGHT = { count: 1, pause: 1 };
const KILLS = 10;
/** As in the function's serve.sh. */
const GATE_PORT = 8099;

const replicas = (testbed) => containers(testbed.worker, "whoami");
const imageOf = async (testbed) => (await services(testbed, "whoami"))[0].Spec.TaskTemplate.ContainerSpec.Image;
const distinct = (answers, key) => [...new Set(answers.flatMap((answer) => answer[key] ?? []))].sort();

export function deployVersion(testbed, version, options) {
  const folder = join(testbed.folder, "whoami");
  cpSync(new URL("../function", import.meta.url), folder, { recursive: true });
  const stack = parseDocument(readFileSync(join(folder, "stack.yml"), "utf8"));
  stack.setIn(["functions", "whoami", "build_args", "VERSION"], version);
  writeFileSync(join(folder, "stack.yml"), stack.toString());
  return testbed.fuzzyscale(["cluster", "deploy", "whoami/stack.yml"], options);
}

/** Waits until the worker runs `count` replicas, and returns them. */
function untilReplicas(testbed, count, options) {
  async function check() {
    assert.equal(await replicaCount(testbed, "whoami"), count);
    const running = await replicas(testbed);
    assert.equal(running.length, count);
    return running;
  }
  return eventually(`${count} of whoami`, check, options);
}

/** Waits for ten more answers, so that a fault which comes late is seen too. */
function untilMoreAnswers({ answers }) {
  const wanted = answers.length + 10;
  return eventually("more answers", () => assert(answers.length >= wanted));
}

async function pinned(testbed, count, work) {
  await report(testbed, "pin", "whoami", `${count}`);
  try {
    return await work(await untilReplicas(testbed, count));
  } finally {
    await report(testbed, "resume", "whoami");
  }
}

/** A pin would put the count back, and so hide an update that changed it. */
function paused(testbed, count, work) {
  return pinned(testbed, count, async (running) => {
    await report(testbed, "pause", "whoami");
    return work(running);
  });
}

export async function deploy(testbed) {
  const { worker } = testbed;
  assert.doesNotMatch(await worker.docker("image", "ls"), /whoami/);
  await deployVersion(testbed, "first");
  const { version, replica } = await answeredCall(testbed);
  assert.equal(version, "first");
  assert((await replicas(testbed)).includes(replica));
  // Only a pull gives an image a digest.
  const [{ RepoDigests }] = JSON.parse(await worker.docker("image", "inspect", await imageOf(testbed)));
  assert.match(RepoDigests[0], /^127\.0\.0\.1:5000\/.*whoami@sha256:/);
}

export async function scale(testbed) {
  const [first] = await untilReplicas(testbed, 1, { minutes: 20 });
  const answers = await underCalls(testbed, HEAVY, async (callers) => {
    const all = await untilReplicas(testbed, MAX_REPLICAS);
    assert(all.includes(first), "scaling up replaced the first replica");
    // On the way up, the daemon may have added a replica and taken it away again.
    const unused = () => all.filter((id) => !callers.answers.some(({ replica }) => replica === id));
    await eventually("a call at each replica", () => assert.deepEqual(unused(), []));
    note(`up to ${MAX_REPLICAS} after ${callers.answers.length} calls`);

    callers.set(LIGHT);
    const [last] = await untilReplicas(testbed, 1, { minutes: 20 });
    assert(all.includes(last), "scaling down replaced the last replica");
    await untilMoreAnswers(callers);
  });
  const shares = distinct(answers, "replica").map((id) => answers.filter(({ replica }) => replica === id).length);
  note(`down to 1; all ${answers.length} calls were answered, ${shares.join(", ")} by each replica`);
}

/** Runs `work` while `handler` answers the replicas that ask whether they may start. */
async function withGate(handler, work) {
  const gate = createServer(handler);
  await once(gate.listen(GATE_PORT, ROUTER), "listening");
  try {
    await work();
  } finally {
    gate.close().closeAllConnections();
  }
}

export async function badUpdate(testbed) {
  const statusOf = await statusReader(testbed);
  const updateState = async () => (await statusOf("whoami")).fuzzyscale.update?.state;
  const [image, { version }] = [await imageOf(testbed), await answeredCall(testbed)];
  await pinned(testbed, 2, async (before) => {
    const answers = await underCalls(testbed, { count: 2 }, async (callers) => {
      const deployment = deployVersion(testbed, "broken", { reject: false });
      // The trial replica gets no answer, and fails once the gate is gone.
      await withGate(
        () => {},
        async () => {
          await eventually("the update to begin", async () => assert.equal(await updateState(), "trying"));
          // The daemon wants another count meanwhile, and in Swarm a write of the count spoils a rollback.
          await report(testbed, "pin", "whoami", `${MAX_REPLICAS}`);
          assert.equal(await updateState(), "trying");
        },
      );
      const { exitCode, stderr } = await deployment;
      assert.equal(exitCode, 1);
      assert.match(stderr, /whoami: the update failed: .*non-zero exit \(1\)/);
      note(stderr.split("\n").at(-1));
      assert.equal(await updateState(), "failed");
      const after = await untilReplicas(testbed, MAX_REPLICAS);
      for (const replica of before) assert(after.includes(replica), "the bad update took a replica away");
      await untilMoreAnswers(callers);
    });
    assert.deepEqual(distinct(answers, "version"), [version]);
    assert.equal(await imageOf(testbed), image);
    note(`all ${answers.length} calls were answered by the old version`);
  });
}

/** Lets only the trial replica start. `meanwhile` begins as the first one of the rollout is turned away. */
async function withOnlyTrial(meanwhile, work) {
  let [starts, done] = [0];
  function answer(_, response) {
    if (++starts === 2) done = Promise.allSettled([meanwhile()]);
    response.writeHead(starts === 1 ? 200 : 500).end();
  }
  await withGate(answer, work);
  assert(done, "no rollout began");
  assert.ifError((await done)[0].reason);
}

export async function rollback(testbed) {
  const api = await gatewayApi(testbed);
  const [image, { version }] = [await imageOf(testbed), await answeredCall(testbed)];
  // In Swarm, a write of the count during a rollout makes the bad version the one to roll back to.
  const scaleUp = () => api("POST", "scale-function/whoami", { serviceName: "whoami", replicas: MAX_REPLICAS });
  await paused(testbed, 2, async () => {
    const answers = await underCalls(testbed, { count: 2 }, async (callers) => {
      await withOnlyTrial(scaleUp, async () => {
        const { exitCode, stderr } = await deployVersion(testbed, "gated", { reject: false });
        assert.equal(exitCode, 1);
        assert.match(stderr, /whoami: the update failed/);
        note(stderr.split("\n").at(-1));
      });
      await untilReplicas(testbed, MAX_REPLICAS);
      await untilMoreAnswers(callers);
    });
    assert.deepEqual(distinct(answers.slice(-5), "version"), [version]);
    assert.equal(await imageOf(testbed), image);
    note(`all ${answers.length} calls were answered`);
  });
}

export async function goodUpdate(testbed) {
  const next = `${(await answeredCall(testbed)).version}2`;
  await paused(testbed, 2, async (before) => {
    const answers = await underCalls(testbed, { count: 2 }, async (callers) => {
      await deployVersion(testbed, next);
      await eventually("the old replicas to go", async () => {
        assert(!(await replicas(testbed)).some((replica) => before.includes(replica)));
      });
      await untilMoreAnswers(callers);
    });
    assert.equal(answers.at(-1).version, next);
    assert.deepEqual([await replicaCount(testbed, "whoami"), (await replicas(testbed)).length], [2, 2]);
    note(`all ${answers.length} calls were answered`);
  });
}

export async function kills(testbed) {
  await pinned(testbed, 1, async () => {
    const killed = [];
    async function answerOfNewReplica() {
      const { replica } = await answeredCall(testbed);
      assert(!killed.includes(replica));
      return replica;
    }
    while (killed.length < KILLS) {
      const replica = await eventually(`an answer after ${killed.length} kills`, answerOfNewReplica);
      await testbed.worker.docker("kill", replica);
      killed.push(replica);
    }
    const replica = await eventually(`an answer after ${KILLS} kills`, answerOfNewReplica);
    assert.deepEqual(await replicas(testbed), [replica]);
  });
}

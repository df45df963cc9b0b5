// Behind faas-swarm, here a model of its handlers and of Swarm's updater, on a clock that the test moves.
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { ensureDeployed } from "../../src/adapters/platforms/openfaas/deploy.ts";
import { FaasSwarmHistory } from "../../src/adapters/platforms/openfaas/faas-swarm.ts";
import { Gateway } from "../../src/adapters/platforms/openfaas/gateway.ts";
import { reasonOf } from "../../src/core/reason.ts";
import { soon } from "../adapters/platforms/support.js";
import { server } from "../support/servers.js";
import { timeline } from "../support/timeline.js";
import { codesOf } from "./support.js";

const APP = { service: "app", image: "app:1" };
const [HIGH, LOW] = [70, 5];

/** One function. A replica takes `startup` seconds to run, and one of the image "bad" then fails. */
async function faasSwarm({ startup = 10, secondsPerRead = 0 } = {}) {
  let [spec, previous, slots, now, updates] = [null, null, [], 0, 0];
  const self = { fewestServing: Infinity, writes: [] };
  const templateOf = ({ image, labels, hasDefaults }) => JSON.stringify([image, labels, hasDefaults]);
  const start = () => ({ template: templateOf(spec), isBad: spec.image === "bad", runsAt: now + startup });
  const isRunning = (task) => !task.isBad && task.runsAt <= now;
  const isCurrent = (task) => task.template === templateOf(spec);

  function reconcile() {
    if (!spec) return;
    if (previous && slots.flat().some((task) => task.isBad && task.runsAt <= now)) {
      // A rollback replaces all slots at once, stop-first.
      [spec, previous] = [previous, null];
      slots = slots.map((slot) => [slot.find((task) => isCurrent(task) && !task.isBad) ?? start()]);
    }
    slots.sort((a, b) => Number(b.some(isRunning)) - Number(a.some(isRunning)));
    slots = Array.from({ length: spec.replicas }, (_, i) => slots[i] ?? [start()]);
    slots = slots.map((slot) => (isCurrent(slot.at(-1)) && isRunning(slot.at(-1)) ? slot.slice(-1) : slot));
    const next = slots.find((slot) => !isCurrent(slot.at(-1)));
    if (next && !slots.some((slot) => slot.at(-1).isReplacing && isCurrent(slot.at(-1)) && !isRunning(slot.at(-1))))
      next.splice(spec.isStartFirst ? next.length : 0, Infinity, { ...start(), isReplacing: true });
    self.serving = slots.filter((slot) => slot.some(isRunning)).length;
    if (self.serving > 0 || self.fewestServing < Infinity)
      self.fewestServing = Math.min(self.fewestServing, self.serving);
  }

  function answer(method, url, body) {
    if (method === "GET") {
      self.pass(secondsPerRead);
      const availableReplicas = slots.flat().filter((task) => isCurrent(task) && isRunning(task)).length;
      return spec ? [200, { ...spec, name: "app", availableReplicas }] : [404];
    }
    self.writes.push(url.includes("scale") ? body.replicas : method);
    const labels = { "com.openfaas.function": "app", ...body.labels };
    const deployed = { ...body, labels, replicas: Number(labels["com.openfaas.scale.min"] ?? 1) };
    previous = spec;
    if (url.includes("scale")) spec = { ...spec, replicas: body.replicas, hasDefaults: true };
    else if (method === "POST") spec = deployed;
    // With no limits stated, an update drops the default resources again, and the next scaling puts them back.
    else spec = { ...deployed, labels: { ...labels, "com.openfaas.uid": `${++updates}` }, isStartFirst: true };
    reconcile();
    return [202];
  }

  const { url } = await server(async (request, response) => {
    const [status, body] = answer(request.method, request.url, JSON.parse((await text(request)) || "null"));
    response.writeHead(status).end(JSON.stringify(body));
  });
  const gateway = new Gateway({ type: "openfaas", url }, new FaasSwarmHistory(() => now));
  const line = timeline({ app: { replicas: { min: 1, max: 5 } } });
  return Object.assign(self, {
    gateway,
    spec: () => spec,
    pass(seconds) {
      for (let i = 0; i < seconds; i++) {
        now++;
        reconcile();
      }
    },
    /** The control loop, every 2 s. */
    async run(seconds, rate) {
      const rounds = [];
      while (2 * rounds.length < seconds) {
        self.pass(2);
        const status = await gateway.status("app", soon());
        const [decision] = line.run(2, { rate, serviceTime: 0.01, ...status });
        if (decision.replicas !== status.replicas) await gateway.scale("app", decision.replicas, soon());
        rounds.push({ ...decision, status });
      }
      return rounds;
    },
  });
}

const withMinimum = (minimum, spec = APP) => ({ ...spec, labels: { "com.openfaas.scale.min": `${minimum}` } });

test("a function that we deployed keeps a replica through its first scaling", async () => {
  const swarm = await faasSwarm();
  expect(await ensureDeployed(swarm.gateway, APP, soon())).toBe("created");
  expect(await ensureDeployed(swarm.gateway, APP, soon())).toBe("unchanged");
  swarm.pass(30);
  await swarm.run(60, HIGH);
  expect([swarm.fewestServing, swarm.serving]).toEqual([1, 5]);
});

test("someone else's only replica is left alone, with the reason and the fix, until it is deployed again", async () => {
  const swarm = await faasSwarm();
  await swarm.gateway.deploy(APP, soon());
  swarm.pass(30);
  const held = (await swarm.run(20, HIGH)).at(-1);
  expect(reasonOf(held)).toContain("keeping 1, as faas-swarm restarts the replicas");
  expect(held.status.notices).toEqual([expect.stringContaining("deploy it once more")]);
  await swarm.gateway.update(APP, soon());
  await swarm.run(60, HIGH);
  expect([swarm.fewestServing, swarm.serving]).toEqual([1, 5]);
});

test("someone else's replicas go down to one only after their restart", async () => {
  const swarm = await faasSwarm();
  await swarm.gateway.deploy(withMinimum(4), soon());
  swarm.pass(30);
  await swarm.run(90, LOW);
  expect([swarm.fewestServing, swarm.writes]).toEqual([1, ["POST", 2, 1]]);
});

test.for([
  ["app:2", 1, "app:2"],
  ["app:2", 0, "app:2"],
  ["bad", 1, "app:1"],
])(
  "an update to %s with a minimum of %i keeps a replica, and ends at the count from before",
  async ([image, minimum, ends]) => {
    const swarm = await faasSwarm({ secondsPerRead: 5 });
    await ensureDeployed(swarm.gateway, APP, soon());
    await swarm.run(8, LOW);
    await swarm.gateway.scale("app", 3, soon());
    swarm.pass(60);
    await ensureDeployed(swarm.gateway, withMinimum(minimum, { ...APP, image }), soon());
    swarm.pass(60);
    expect(swarm.spec()).toMatchObject({ image: ends, replicas: 3 });
    expect([swarm.fewestServing, swarm.serving]).toEqual([1, 3]);
  },
);

test("the loop does not spoil the rollback of someone else's bad update", async () => {
  const swarm = await faasSwarm();
  await ensureDeployed(swarm.gateway, APP, soon());
  await swarm.run(60, HIGH);
  await swarm.gateway.update({ ...APP, image: "bad" }, soon());
  await expect(swarm.gateway.scale("app", 4, soon())).rejects.toThrow("would disturb its rollout");
  const rounds = await swarm.run(60, HIGH);
  expect(reasonOf(rounds[0])).toContain("as scaling would spoil Swarm's rollback");
  expect([swarm.spec().image, swarm.fewestServing, swarm.serving]).toEqual(["app:1", 1, 5]);
});

test("a slow rollout is not taken for a full cluster", async () => {
  const swarm = await faasSwarm({ startup: 50 });
  await ensureDeployed(swarm.gateway, withMinimum(4), soon());
  swarm.pass(300);
  await swarm.run(2, 50);
  swarm.pass(300);
  await swarm.gateway.update(withMinimum(4, { ...APP, image: "app:2" }), soon());
  const rounds = await swarm.run(190, HIGH);
  expect(codesOf(rounds)).not.toContain("unplaced");
  expect(reasonOf(rounds.at(-1))).toContain("until the rollout ends");
  expect((await swarm.run(30, HIGH)).at(-1).replicas).toBe(5);
});

test("a rollout that gets nowhere stops holding the count after ten minutes", async () => {
  const swarm = await faasSwarm({ startup: Infinity });
  await ensureDeployed(swarm.gateway, APP, soon());
  expect(await swarm.gateway.status("app", soon())).toMatchObject({ rollout: true });
  swarm.pass(600);
  expect(await swarm.gateway.status("app", soon())).toEqual({ replicas: 1, ready: 0 });
});

test("on any platform, replicas that a rollout has yet to start are not taken for a full cluster", () => {
  const line = timeline({ replicas: 5 });
  const decisions = line.run(300, { rate: HIGH, serviceTime: 0.01, ready: 2, rollout: true });
  expect(codesOf(decisions)).not.toContain("unplaced");
});

import { expect, onTestFinished, test } from "vitest";
import { ensureDeployed } from "../../src/adapters/platforms/openfaas/deploy.ts";
import { deployAll } from "../../src/daemon/deployer.ts";
import { Faults } from "../../src/daemon/faults.ts";
import { localPlatform, scripted, soon } from "../adapters/platforms/support.js";

const APP = { service: "app", image: "app:2" };

function deploying(gateway, spec) {
  const [stop, lines] = [new AbortController(), []];
  const log = { info: (...args) => lines.push(args.at(-1)), warn() {} };
  const faults = new Faults(log, () => 0);
  const done = deployAll({ config: { interval: 0.01 }, log, faults, stopping: stop.signal }, gateway, [spec]);
  onTestFinished(() => {
    stop.abort();
    return done;
  });
  return { lines, faults, done };
}

/** Our provider. `reply(updates)` answers an update, and `show(updates, reads)` adds to the status, by reads since. */
async function provider({ reply = () => [202], show = () => ({}) }) {
  const isUpdate = ({ method }) => method === "PUT";
  const { gateway, requests } = await scripted([
    (all) => {
      const updates = all.filter(isUpdate);
      if (isUpdate(all.at(-1))) return reply(updates);
      const { state, annotations } = show(updates, all.length - 1 - all.findLastIndex(isUpdate));
      return [200, { name: "app", annotations, fuzzyscale: { update: state && { state, message: "no such image" } } }];
    },
  ]);
  return { gateway, requests, updates: () => requests.filter(isUpdate) };
}

test("an update counts as made only once its trial has passed", async () => {
  const local = await localPlatform();
  await local.start(1);
  const { lines, done } = deploying(local.gateway, local.spec({ readyWhen: "warm" }));
  await expect.poll(() => local.pids("listening")).toHaveLength(2);
  expect(lines).toEqual([]);
  local.touch("warm");
  await done;
  expect([lines, local.pids("listening").length]).toEqual([["tiny: updated"], 2]);
});

test("an update that fails is not sent again, and is a fault until another is deployed", async () => {
  const local = await localPlatform({ trialSeconds: 2 });
  await local.start(1);
  const { lines, faults, done } = deploying(local.gateway, local.spec({ readyWhen: "warm" }));
  await expect.poll(() => faults.current()).toEqual([expect.stringMatching(/update of tiny failed.*was not ready/)]);
  local.touch("warm");
  await ensureDeployed(local.gateway, local.spec({ mended: "yes" }), soon());
  await done;
  expect(faults.current()).toEqual([]);
  expect(lines).not.toContain("tiny: updated");
});

test("a failed update is sent once, however often its status is read", async () => {
  const { gateway, requests, updates } = await provider({
    show: (sent, reads) => (sent.length > 0 ? { state: reads < 5 ? "trying" : "failed" } : {}),
  });
  const { faults } = deploying(gateway, APP);
  await expect.poll(() => requests.length).toBeGreaterThan(30);
  expect([updates().length, faults.current()]).toEqual([1, [expect.stringContaining("no such image")]]);
});

test("an update whose reply was an error, but which is on trial, is not started over", async () => {
  const { gateway, updates } = await provider({
    reply: () => [400],
    show: ([sent], reads) => (sent && reads < 10 ? { state: "trying" } : { annotations: sent?.body.annotations }),
  });
  await deploying(gateway, APP).done;
  expect(updates()).toHaveLength(1);
});

test("an update that the provider keeps forgetting is sent three times", async () => {
  const { gateway, updates } = await provider({});
  const { faults } = deploying(gateway, APP);
  await expect.poll(() => faults.current()).toEqual([expect.stringContaining("the update of app did not stay")]);
  expect(updates()).toHaveLength(3);
});

test("the wait after a refusal doubles", async () => {
  const times = [];
  const reply = () => {
    times.push(performance.now());
    return [400, "there is no secret"];
  };
  const { faults } = deploying((await provider({ reply })).gateway, APP);
  await expect.poll(() => times.length).toBeGreaterThan(7);
  expect(times[7] - times[6]).toBeGreaterThan(600);
  expect(faults.current()).toEqual([expect.stringContaining("there is no secret")]);
});

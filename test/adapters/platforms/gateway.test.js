import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Failure } from "../../../src/util/errors.ts";
import { scratchFile } from "../../support/files.js";
import { clientOf, localPlatform, PASSWORD, scripted, soon } from "./support.js";

const holds = (replicas) => [200, { name: "app", replicas }];
const failureOf = (promise) => promise.then(expect.unreachable, (error) => error);

/** A gateway of `release` that accepts every write and always holds `replicas`. */
function stuckAt(replicas, release) {
  const reply = (requests) =>
    requests.at(-1).url === "/system/info" ? [200, { version: { release } }] : holds(replicas);
  return scripted([[202], reply]);
}

test("a status comes from the function's own route, with the login, and a missing count is zero", async () => {
  const { gateway, requests } = await scripted([[200, { name: "app", replicas: 3, availableReplicas: 2 }], holds()]);
  expect(await gateway.status("app", soon())).toEqual({ replicas: 3, ready: 2 });
  expect(await gateway.status("app", soon())).toEqual({ replicas: 0, ready: 0 });
  expect(requests[0]).toMatchObject({
    url: "/system/function/app",
    authorization: `Basic ${btoa(`admin:${PASSWORD}`)}`,
  });
});

test.for(["", "<html>", "null", "[]", "{}", '{"name":"app","replicas":"3"}', '{"name":"app","replicas":-1}'])(
  "the reply %j is an error, not zero replicas",
  async (body) => {
    const { gateway } = await scripted([[200, body]]);
    await expect(gateway.status("app", soon())).rejects.toThrow("does not answer like an OpenFaaS gateway");
  },
);

test("the namespace goes with a write and with its read-back", async () => {
  const { gateway, requests } = await scripted([[202], holds(4)], { namespace: "a&b" });
  expect(await gateway.scale("app", 4, soon())).toEqual({ kind: "applied", replicas: 4 });
  expect(requests).toMatchObject([
    { url: "/system/scale-function/app?namespace=a%26b", body: { serviceName: "app", replicas: 4, namespace: "a&b" } },
    { method: "GET", url: "/system/function/app?namespace=a%26b" },
  ]);
});

test("a read-back that lags for a moment is no alarm", async () => {
  const { gateway } = await scripted([[202], holds(5), holds(8)]);
  expect(await gateway.scale("app", 8, soon())).toEqual({ kind: "applied", replicas: 8 });
});

test.for([
  [12, 5, "0.26.4", "clamped"],
  [0, 1, "0.27.14", "clamped"],
  [12, 5, "dev", "clamped"],
  [12, 5, "0.25.5", "overridden"],
  [12, 5, "0.9.0", "overridden"],
  [3, 5, "0.27.14", "overridden"],
])("asking for %i and finding %i on release %s is %s", async ([asked, replicas, release, kind]) => {
  const { gateway } = await stuckAt(replicas, release);
  const fix = kind === "clamped" ? "run gateway 0.25.5" : "stop whatever else scales it";
  expect(await gateway.scale("app", asked, soon())).toEqual({ kind, replicas, message: expect.stringContaining(fix) });
});

test("a clamp reads the same whatever was asked for", async () => {
  const { gateway } = await stuckAt(5, "0.27.14");
  expect(await gateway.scale("app", 6, soon())).toEqual(await gateway.scale("app", 12, soon()));
});

test("a passing fault is retried", async () => {
  const { gateway } = await scripted(["drop", [500, "update out of sequence"], [202], holds(2)]);
  expect(await gateway.scale("app", 2, soon())).toEqual({ kind: "applied", replicas: 2 });
});

test.for([
  [[502], 3, "check that the provider runs"],
  [[500, "disk on fire"], 3, "disk on fire"],
  ["drop", 3, "the connection was dropped"],
  [[401], 1, 'refused the login of "admin"; check platform.user and the password in /'],
  [[404], 1, 'has no function "app"; deploy it'],
  [[500, "Error: No such service: app"], 1, 'has no function "app"'],
  [[404, "404 page not found\n"], 1, "set platform.url"],
  [[301], 1, "redirect"],
  [[400, "bad body"], 1, "bad body"],
])("the reply %j is tried %i times, then reported", async ([reply, tries, message]) => {
  const { gateway, requests } = await scripted([reply]);
  const error = await failureOf(gateway.scale("app", 2, soon()));
  expect(error).toBeInstanceOf(Failure);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain(PASSWORD);
  expect(requests).toHaveLength(tries);
});

test("a fault reads the same though the server's text holds new ports and ids", async () => {
  const { gateway } = await scripted([
    ({ length }) => [500, `read 10.0.0.${length}:4100${length}: task x9f3k2m1q8w${length}z`],
  ]);
  const first = await failureOf(gateway.status("app", soon()));
  expect(first.message).toContain("read …: task …");
  expect((await failureOf(gateway.status("app", soon()))).message).toBe(first.message);
});

test("the deadline ends a hanging request", async () => {
  const { gateway } = await scripted(["hang"]);
  await expect(gateway.status("app", AbortSignal.timeout(50))).rejects.toThrow("no answer in time");
});

test("a deadline during the retries ends them and keeps the real cause", async () => {
  const { gateway, requests } = await scripted([[502], "hang"]);
  const deadline = new AbortController();
  const failure = failureOf(gateway.status("app", deadline.signal));
  await expect.poll(() => requests).toHaveLength(2);
  deadline.abort();
  expect((await failure).message).toContain("is unavailable; check that the provider runs");
  expect(requests).toHaveLength(2);
});

test("a name or a count that would mean something else is never sent", async () => {
  const { gateway, requests } = await scripted([[202]]);
  for (const name of ["..", "a/b", "a?b", "a.b", ""]) {
    await expect(gateway.status(name, soon())).rejects.toThrow("is not a function name");
  }
  for (const count of [Number.NaN, -1, 1.5])
    await expect(gateway.scale("app", count, soon())).rejects.toThrow(RangeError);
  expect(requests).toEqual([]);
});

test("a corrected password file takes effect without a restart", async () => {
  const { platform, start } = await localPlatform();
  await start(0);
  const file = scratchFile("password", "wrong");
  const client = clientOf(platform.url, { password: { file } });
  await expect(client.status("tiny", soon())).rejects.toThrow("refused the login");
  writeFileSync(file, PASSWORD);
  expect(await client.status("tiny", soon())).toMatchObject({ replicas: 0, ready: 0 });
});

const ours = (fuzzyscale, replicas = 3) => [200, { name: "app", replicas, availableReplicas: 2, fuzzyscale }];
const PLAIN = {
  routing: "least-busy",
  concurrency: null,
  objective: null,
  update: null,
  unplaced: null,
  stopGrace: null,
};

test("our provider's status gives the routing, the limits and what is wrong", async () => {
  const terms = { routing: "shared-queue", concurrency: 4, objective: 2, reservation: { cpu: 0.5 }, stopGrace: 70 };
  const troubles = { update: { state: "failed", message: "no such image" }, unplaced: "no suitable node" };
  const { gateway } = await scripted([ours({ ...terms, ...troubles }), ours(PLAIN), ours({ routing: "by-mood" })]);
  const calm = { replicas: 3, ready: 2, objective: null, rollout: false, unplaced: false, notices: [] };
  const notices = [/cannot be placed: "no suitable node"/, /update of app failed: "no such image"/];
  expect(await gateway.status("app", soon())).toEqual({
    ...calm,
    ...terms,
    unplaced: true,
    notices: notices.map((notice) => expect.stringMatching(notice)),
  });
  expect(await gateway.status("app", soon())).toEqual({ ...calm, routing: "least-busy" });
  expect(await gateway.status("app", soon())).toEqual(calm);
});

test.for([
  ["trying", false],
  ["rolling", true],
  ["failed", false],
])("an update that is %s counts as a rollout: %s", async ([state, rollout]) => {
  const { gateway } = await scripted([ours({ ...PLAIN, update: { state, message: "" } })]);
  expect(await gateway.status("app", soon())).toMatchObject({ rollout });
});

test("a function that our router wakes at once has no second scaler", async () => {
  const { gateway } = await scripted([[202], ours(PLAIN, 1)]);
  expect(await gateway.scale("app", 0, soon())).toEqual({ kind: "applied", replicas: 1 });
});

test("an objective is sent, and a gateway that does not relay it is no fault", async () => {
  const { gateway, requests } = await scripted([[202], [404, "404 page not found\n"], [404], [401]]);
  const send = () => gateway.setObjective("app", 2, soon());
  expect([await send(), await send(), await send()]).toEqual([true, false, false]);
  expect(requests[0]).toMatchObject({ method: "PUT", url: "/system/objective/app", body: { seconds: 2 } });
  await expect(send()).rejects.toThrow("refused the login");
});

test.for([
  [{ provider: "fuzzyscale-swarm" }, "provider", "fuzzyscale-swarm"],
  [{ provider: { provider: "faas-swarm" } }, "gateway", "faas-swarm"],
  [{ provider: null }, "gateway", null],
])("the info %j names the provider", async ([reply, kind, providerName]) => {
  const { gateway } = await scripted([[200, reply]]);
  expect(await gateway.info(soon())).toMatchObject({ kind, providerName });
});

test.for([
  ["our provider in one request", "fuzzyscale", ["/system/functions"]],
  ["a gateway one by one", { provider: "fuzzyscale" }, ["/system/function/a", "/system/function/b"]],
])("functions are read from %s", async ([, provider, urls]) => {
  const statusOf = (name, replicas) => ({ name, replicas, fuzzyscale: { routing: "least-busy" } });
  const [a, b] = [statusOf("a", 1), statusOf("b", 2)];
  const replies = { info: { provider }, functions: [a, b], a, b };
  const { gateway, requests } = await scripted([(all) => [200, replies[all.at(-1).url.split("/").at(-1)]]]);
  const round = () => Promise.all(["a", "b"].map((name) => gateway.status(name, soon())));
  const alone = await round();
  await round();
  requests.length = 0;
  expect(await round()).toEqual(alone);
  expect(alone).toMatchObject([{ replicas: 1 }, { replicas: 2, routing: "least-busy" }]);
  expect(requests.map(({ url }) => url).sort()).toEqual(urls);
});

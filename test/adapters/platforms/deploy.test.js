import { expect, test } from "vitest";
import { ensureDeployed } from "../../../src/adapters/platforms/openfaas/deploy.ts";
import { localPlatform, scripted, soon } from "./support.js";

const APP = { service: "app", image: "app:1" };

test("a function is created, left alone while unchanged, and keeps its count through an update", async () => {
  const { gateway, spec, scale, ready, ask, pids } = await localPlatform();
  expect(await ensureDeployed(gateway, spec({ a: "1", b: "2" }), soon())).toBe("created");
  await scale(2);
  await ready(2);
  expect(await ensureDeployed(gateway, spec({ b: "2", a: "1" }, { limits: undefined }), soon())).toBe("unchanged");
  expect(await gateway.status("tiny", soon())).toMatchObject({ replicas: 2, ready: 2 });
  expect(pids("listening")).toHaveLength(2);

  expect(await ensureDeployed(gateway, spec({ a: "1", b: "3" }), soon())).toBe("updated");
  await expect.poll(async () => (await ask()).env.b).toBe("3");
  await ready(2);
});

test("the digest of a spec never changes, since that would redeploy every function", async () => {
  const { gateway, requests } = await scripted([[404], [202]]);
  await ensureDeployed(gateway, { ...APP, annotations: { topic: "a" } }, soon());
  // sha256sum of {"annotations":{"topic":"a"},"image":"app:1","service":"app"}
  const digest = "v1:e35db08242f1dc2e6c039f1a8ca30f93954a3496fef6e7c3c47ca41e7c0375fd";
  expect(requests[1].body.annotations).toEqual({ topic: "a", "fuzzyscale.digest": digest });
});

test("a function's own namespace wins over the platform's", async () => {
  const { gateway, requests } = await scripted([[404], [202]], { namespace: "usual" });
  await ensureDeployed(gateway, { ...APP, namespace: "own" }, soon());
  expect(requests.slice(0, 2)).toMatchObject([
    { url: "/system/function/app?namespace=own" },
    { body: { namespace: "own" } },
  ]);
});

test("a deployment whose reply was lost counts as created", async () => {
  const deployed = (requests) => [200, { name: "app", annotations: requests[1].body.annotations }];
  const { gateway } = await scripted([[404], "drop", [400, "service app already exists"], deployed]);
  expect(await ensureDeployed(gateway, APP, soon())).toBe("created");
});

test("nothing is deployed while it is unknown what is there", async () => {
  const { gateway, requests } = await scripted([[502]]);
  await expect(ensureDeployed(gateway, APP, soon())).rejects.toThrow("provider");
  expect(requests.filter(({ method }) => method !== "GET")).toEqual([]);
});

test("a refused deployment is reported in the provider's words", async () => {
  const { gateway } = await localPlatform();
  await expect(ensureDeployed(gateway, APP, soon())).rejects.toThrow(/no command stands for the image.*app:1/);
});

test.for([
  ["another version", null, ["GET", "PUT"]],
  ["another version", "failed", ["GET", "PUT"]],
  ["this version", "trying", ["GET", "PUT"]],
  ["this version", "rolling", ["GET"]],
])("our provider, with %s and the update %s, is sent %j and no count", async ([version, state, methods]) => {
  const first = await scripted([[404], [202], [200, { name: "app" }]]);
  await ensureDeployed(first.gateway, APP, soon());
  const annotations = version === "this version" ? first.requests[1].body.annotations : {};
  const fuzzyscale = { update: state && { state, message: "" } };
  const { gateway, requests } = await scripted([[200, { name: "app", replicas: 4, annotations, fuzzyscale }], [202]]);
  await ensureDeployed(gateway, APP, soon());
  expect(requests.map(({ method }) => method)).toEqual(methods);
});

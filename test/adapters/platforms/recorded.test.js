// The client against replies recorded from real gateways, and from faas-swarm behind one.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { ensureDeployed } from "../../../src/adapters/platforms/openfaas/deploy.ts";
import { scripted, soon } from "./support.js";

function exchangesOf(source) {
  const { exchanges } = JSON.parse(readFileSync(`test/fixtures/recorded/${source}.json`, "utf8"));
  return (name) => exchanges.find((exchange) => exchange.name === name) ?? expect.unreachable(`no exchange ${name}`);
}

/** A client whose requests are answered by the named exchanges of the same method and path, each in its turn. */
async function replay(source, ...names) {
  const left = names.map(exchangesOf(source));
  const server = await scripted([
    (requests) => {
      const { method, url } = requests.at(-1);
      const [first, another] = left.filter((exchange) => exchange.method === method && exchange.path === url);
      if (another) left.splice(left.indexOf(first), 1);
      return first ? [first.status, first.responseBody] : [418, "not recorded"];
    },
  ]);
  return { ...server, sent: left.map(({ requestBody }) => JSON.parse(requestBody)) };
}

describe.for(["gateway-0.18.18", "gateway-0.25.4", "gateway-0.27.14"])("%s", (source) => {
  test("gives a status, also while Prometheus is down", async () => {
    const { gateway } = await replay(source, "status", "status, Prometheus down");
    expect(await gateway.status("echo", soon())).toEqual({ replicas: 1, ready: 1 });
    expect(await gateway.status("echo", soon())).toEqual({ replicas: 2, ready: 2 });
  });

  test("is sent the bodies that it accepted", async () => {
    const names = ["deploy echo", "update", "scale 2", "status, Prometheus down"];
    const { gateway, requests, sent } = await replay(source, ...names);
    const labels = { "com.openfaas.scale.min": "1", "com.openfaas.scale.max": "10" };
    await gateway.deploy({ service: "echo", image: "example/echo:1", labels }, soon());
    await gateway.update({ service: "echo", image: "example/echo:2", labels }, soon());
    expect(await gateway.scale("echo", 2, soon())).toEqual({ kind: "applied", replicas: 2 });
    expect(requests.map(({ body }) => body)).toEqual(sent);
  });

  test("scales to zero, or is noticed not to", async () => {
    const { gateway } = await replay(source, "scale 0", "status after scale 0", "info");
    const expected = source.endsWith("0.27.14") ? { kind: "clamped", replicas: 1 } : { kind: "applied", replicas: 0 };
    expect(await gateway.scale("echo", 0, soon())).toMatchObject(expected);
  });

  test("passes 12 replicas on, or is noticed not to", async () => {
    const exchange = exchangesOf(source);
    // No status was recorded after this write, but what reached the provider was.
    const { status, providerSaw } = exchange("scale above max label");
    const { replicas } = JSON.parse(providerSaw.find(({ method }) => method === "POST").body);
    const held = { ...JSON.parse(exchange("status").responseBody), replicas };
    const read = (requests) => [200, requests.at(-1).url === "/system/info" ? exchange("info").responseBody : held];
    const { gateway } = await scripted([[status], read]);
    const expected = source.endsWith("0.27.14") ? { kind: "clamped", replicas: 5 } : { kind: "applied", replicas: 12 };
    expect(await gateway.scale("echo", 12, soon())).toMatchObject(expected);
  });

  test.for([
    ["wrong password", "echo", 1, "refused the login"],
    ["scale unknown", "nope", 1, 'has no function "nope"'],
    ["provider down: scale", "echo", 3, "check that the provider runs"],
  ])("has its reply to %s explained", async ([exchange, name, tries, message]) => {
    const { gateway, requests } = await replay(source, exchange);
    await expect(gateway.scale(name, 2, soon())).rejects.toThrow(message);
    expect(requests).toHaveLength(tries);
  });
});

test.for([
  ["gateway-0.18.18", "auth plugin down: status", "echo", "check that the plugin runs"],
  ["gateway-0.25.4", "auth plugin down: status", "echo", "check that the plugin runs"],
  ["gateway-0.27.14", "provider down: status", "echo", "check that the provider runs"],
  ["faas-swarm-0.9.0", "status unknown", "nope", 'has no function "nope"'],
])("%s has its reply to %s explained", async ([source, exchange, name, message]) => {
  const { gateway } = await replay(source, exchange);
  await expect(gateway.status(name, soon())).rejects.toThrow(message);
});

describe("faas-swarm-0.9.0", () => {
  const source = "faas-swarm-0.9.0";
  const STATUS = "status (2 running, 1 starting)";

  test("tells requested from ready replicas, and returns the annotations of the deployment", async () => {
    const { gateway, sent } = await replay(source, "deploy", STATUS);
    expect(sent[0].annotations).toEqual({ topic: "a" });
    expect(await gateway.describe("echo", soon())).toMatchObject({
      provider: "faas-swarm",
      status: { replicas: 3, ready: 2 },
      annotations: sent[0].annotations,
    });
  });

  test("is asked again after a version conflict", async () => {
    const { gateway, requests } = await replay(source, "scale, version conflict", "scale 3", STATUS);
    expect(await gateway.scale("echo", 3, soon())).toEqual({ kind: "applied", replicas: 3 });
    expect(requests.map(({ method }) => method)).toEqual(["POST", "POST", "GET"]);
  });

  test("is not asked again after its 500 for an unknown function", async () => {
    const { gateway, requests } = await replay(source, "scale unknown");
    await expect(gateway.scale("nope", 1, soon())).rejects.toThrow('has no function "nope"');
    expect(requests).toHaveLength(1);
  });

  test("is sent the update that it accepted, and no count that it holds already", async () => {
    const { gateway, requests, sent } = await replay(source, "update resets replicas", STATUS);
    expect(await ensureDeployed(gateway, sent[0], soon())).toBe("updated");
    expect(requests.filter(({ body }) => body).map(({ body }) => body)).toMatchObject([sent[0]]);
  });
});

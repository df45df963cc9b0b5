import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { listen } from "../../adapters/mqtt/support.js";
import { examine, fakePrometheus, found, manager, mosquitto, secret, startAgent } from "./support.js";

test("a refused broker login is one finding", async (context) => {
  const broker = { ...(await mosquitto(context)).reader, password: secret("old") };
  expect((await examine({}, { broker })).findings).toEqual([
    found("broker-login", 'refused the login of "reader"', "check the user and the password"),
  ]);
});

test("a locked broker is no finding when no login was given", async (context) => {
  const { findings, of } = await examine({}, { broker: (await mosquitto(context)).nobody });
  expect(findings).toEqual([]);
  expect(of("broker-acl")).toEqual(["skipped: needs --user and --password-file"]);
});

test("anonymous access and a missing ACL are findings, and the only message sent is on doctor's topic", async (context) => {
  const { node, reader } = await mosquitto(context, { anonymous: true, acl: null });
  const { heard } = await listen(reader, "#");
  startAgent(node, "pi-1");
  expect((await examine({}, { broker: reader })).findings).toEqual([
    found("broker-anonymous", "without a login", "allow_anonymous false"),
    found("broker-acl", "no ACL confines it", "acl_file"),
  ]);
  expect(heard.filter(({ topic }) => topic !== "nodes/pi-1/metrics")).toEqual([
    { topic: expect.stringMatching(/^fuzzyscale\/doctor\/[^/]+$/), message: {} },
  ]);
});

test("silence is not laid on the agents or the ACL alone, unless Prometheus tells which", async (context) => {
  const { node } = await mosquitto(context);
  startAgent(node, "pi-1");
  const monitor = await fakePrometheus({ nodeSeries: [[{ __name__: "node_up", node: "pi-1" }, 1]] });
  const [alone, witnessed] = await Promise.all([examine({}, { broker: node }), examine({ monitor }, { broker: node })]);
  expect(alone.findings).toEqual([found("agents", "no agent reports, or an ACL drops the reports", "may read it")]);
  expect(witnessed.findings).toEqual([found("broker-acl", "Prometheus has 1 node reporting", "topic read nodes/+")]);
});

test("silent agents, under-voltage and the memory cgroup are found for each node", async (context) => {
  const { node, reader } = await mosquitto(context);
  startAgent(node, "pi-1");
  startAgent(node, "pi-2", { throttled: "50005" });
  startAgent(node, "pi-3", { throttled: "50000", controllers: "cpu io" });
  const garbled = await listen(node);
  const timer = setInterval(() => garbled.publish("nodes/pi-4/metrics", { cpu: "busy" }), 50);
  context.onTestFinished(() => clearInterval(timer));
  const nodes = { "pi-1": "ready", "pi-2": "ready", "pi-3": "ready", "pi-4": "ready", "pi-5": "down" };
  expect((await examine({}, { broker: reader, docker: await manager({ nodes }) })).findings).toEqual([
    found("agents", '"pi-4" is silent', "check that it runs"),
    found("agents", '"pi-5" is silent, and the swarm has the node as "down"', "power and network"),
    found("under-voltage", '"pi-2" has under-voltage now', "power supply"),
    found("under-voltage", '"pi-3" has had under-voltage since boot, but not now', "a reboot clears"),
    found("memory-cgroup", '"pi-3"', "cgroup_enable=memory"),
  ]);
});

test("a broker behind a slow tunnel has the whole wait to answer a login", async (context) => {
  const { url } = (await mosquitto(context)).nobody;
  const tunnel = createServer(async (near) => {
    await sleep(5500);
    pipeline(near, connect(Number(new URL(url).port), "127.0.0.1"), near, () => {});
  });
  await once(tunnel.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => tunnel.close());
  const { findings, of } = await examine(
    {},
    { broker: { url: `mqtt://127.0.0.1:${tunnel.address().port}` }, wait: 30 },
  );
  expect(findings).toEqual([]);
  expect(of("broker-anonymous")).toEqual([expect.stringMatching(/^ok/)]);
});

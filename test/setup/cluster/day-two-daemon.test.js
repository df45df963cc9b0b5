import { readdirSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { fakeCluster, runDaemon } from "../../daemon/support.js";
import { scratch } from "../../support/files.js";
import { fakeGateway, fakePrometheus, manager, mosquitto, PASSWORD, startAgent } from "../doctor/support.js";
import { standInCluster } from "./day-two-support.js";

const STACK_CONFIG = readFileSync("stack/fuzzyscale.yml", "utf8");
const TOKEN = "only-in-the-container";
const CLUSTER = ["--cluster", "cluster.yml"];

test("with only the cluster file, a daemon-only stack is pinned, shown and explained", async () => {
  const config = { ...(await fakeCluster()).config, api: { listen: 0, token: { env: "TOKEN" } } };
  const daemon = await runDaemon(scratch(), config, { env: { TOKEN } });
  const { onLaptop, runs, deploys, path } = standInCluster();
  rmSync(path("manager", "secrets"), { recursive: true });
  runs("daemon", 9470, daemon.url);
  deploys(STACK_CONFIG, { "daemon-api-token": `${TOKEN}\n` });

  expect((await onLaptop("pin", "app", "3", ...CLUSTER)).stdout).toContain("app is pinned at 3 replicas");
  await expect.poll(async () => (await daemon.status()).targets.app?.replicas).toBe(3);
  // On a busy machine, a round may have no reading.
  const printed = (...args) => expect.poll(async () => (await onLaptop(...args, ...CLUSTER)).stdout);
  await printed("status").toMatch(/^app +fuzzy +3\/3 .*\n {2}app is pinned at 3 replicas until it is resumed$/m);
  await printed("explain", "app").toContain("→ 3: pinned at 3 (pinned)");
  expect(readFileSync(path(".", "command-lines"), "utf8")).not.toContain(TOKEN);
  expect(readdirSync(path("tmp"))).toEqual([".keep"]);

  await daemon.stop();
  expect(await onLaptop("status", "--json", ...CLUSTER)).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: "error: the daemon on manager does not answer; see `fuzzyscale cluster logs`",
  });
});

test("one run of doctor reaches the gateway, the broker, Docker and the manager, though the daemon is down", async (context) => {
  const acl = "user node\ntopic write nodes/+/metrics\n\nuser traffic\ntopic read nodes/+/metrics\n";
  const broker = await mosquitto(context, { acl, reader: "traffic" });
  startAgent(broker.node, "pi-1");
  const gateway = await fakeGateway({ functions: ["gatherer", "decision", "calc"].map((name) => ({ name })) });
  const { onLaptop, deploys, serves, write, path } = standInCluster();
  deploys(STACK_CONFIG, {});
  for (const name of ["basic-auth-password", "mqtt-traffic-password"]) write("manager", `secrets/${name}`, PASSWORD);
  write("manager", "engine", (await manager()).socket);
  write("manager", "addresses", "192.0.2.99 172.17.0.1\n");
  serves("provider", 8080, gateway.platform.url);
  serves("gateway", 8080, (await fakeGateway({ provider: null })).platform.url);
  serves("prometheus", 9090, (await fakePrometheus()).url);
  serves("mosquitto", 1883, broker.nobody.url);

  const { stdout, stderr } = await onLaptop("doctor", ...CLUSTER, "--wait", "5s", "--json");
  const { checks } = JSON.parse(stdout);
  const having = (wanted) => checks.filter(({ status }) => status === wanted).map(({ check }) => check);
  expect(having("ok")).toEqual(
    expect.arrayContaining(["gateway-login", "targets", "prometheus", "docker", "broker-login", "agents"]),
  );
  expect(having("finding")).toEqual(expect.arrayContaining(["daemon", "manager-address", "gateway-login"]));
  expect(stderr).toContain("daemon is not running on manager");
  expect(stdout).not.toContain("127.0.0.1");
  expect(stdout + stderr + readFileSync(path(".", "command-lines"), "utf8")).not.toContain(PASSWORD);
  expect(readdirSync(path("tmp"))).toEqual([".keep"]);
});

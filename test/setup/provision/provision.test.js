import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratch } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { makeWorld } from "./hosts.js";

const SLOW = { timeout: 400_000 };
const KEPT = "hosts/manager/var/lib/fuzzyscale";
const VOLUMES = "hosts/manager/var/lib/docker/volumes";
const CONFIG = "# it's {{ text }} and $HOME\ndiscovery: {}\n";

const FUNCTION = { "com.openfaas.function": "" };

const nodeOf = (ID, Spec = {}, State = "ready") => ({
  ID,
  Description: { Hostname: ID },
  Spec: { Labels: {}, Availability: "active", ...Spec },
  Status: { State },
});
const wordsOf = ({ stdout }) => stdout.replace(/\s+/g, " ");
const changesOf = ({ stdout }) => Array.from(stdout.matchAll(/ changed=(\d+)/g), ([, count]) => Number(count));
const namesOf = (nodes) => nodes.map(({ Description }) => Description.Hostname).sort();

async function ends(code, running) {
  const result = await running;
  expect(result.exitCode, result.all).toBe(code);
  return result;
}

test("ansible-lint passes", SLOW, async (context) => {
  const env = { HOME: scratch(), XDG_CACHE_HOME: scratch(), LC_ALL: "C.UTF-8" };
  const playbooks = ["up", "down", "backup", "restore"].map((name) => `ansible/${name}.yml`);
  await ends(
    0,
    execa(needProgram(context, "ansible-lint"), playbooks, { env, all: true, reject: false, stdin: "ignore" }),
  );
});

test("a cluster comes up, stays as it is, and gains and loses a node", SLOW, async (context) => {
  const world = await makeWorld(context, ["manager", "w1", "w2"]);
  const camera = { name: "camera", publish: ["a/{{ 6 * 7 }}/it's"], subscribe: ["b/#"] };
  const more = { timezone: "Europe/Berlin", mqtt: { users: [camera] }, async: true };
  world.describe(["w1", "w2"], more);
  world.setEngine("w2", { slowJoin: 2 });

  const check = await ends(0, world.cluster("up", "--check"));
  expect(check.stdout).toMatch(/start a swarm.*create the secret basic-auth-password.*deploy the stack/s);
  expect(world.swarm()).toBeNull();

  const first = await ends(0, world.cluster("up"));
  const { nodes, services: all, secrets, token, removed } = world.swarm();
  const services = Object.fromEntries(Object.entries(all).filter(([, { spec }]) => spec));
  expect(removed.map(({ Status }) => Status.State)).toEqual(["unknown", "unknown"]);
  expect(Object.values(all).filter(({ Image }) => !Image.startsWith("127.0.0.1:0/"))).toEqual([]);
  expect(services.fuzzyscale_gateway.spec.healthcheck.start_interval).toBe("5s");
  expect(namesOf(nodes)).toEqual(["manager", "w1", "w2"]);
  expect(Object.keys(services)).toHaveLength(8);
  const limitOf = ({ spec }) => Number(spec.deploy.resources.limits.memory) / 2 ** 20;
  expect(limitOf(services.fuzzyscale_registry)).toBe(120);
  expect(Object.values(services).reduce((sum, each) => sum + limitOf(each), 0)).toBeLessThanOrEqual((1024 * 2) / 3);
  expect(world.engine("w2").images).toContain(services.fuzzyscale_agent.Image);
  expect(services.fuzzyscale_gateway.spec.environment.faas_nats_address).toBe("provider");
  expect(services.fuzzyscale_provider.spec.volumes.map(({ target }) => target)).toContain("/queue");
  expect(services.fuzzyscale_agent.spec.hostname).toBe("{{.Node.Hostname}}");
  expect(services.fuzzyscale_daemon.spec.environment).toMatchObject({
    TZ: "Europe/Berlin",
    PLACEMENT: "node.role == worker",
  });
  for (const name of ["daemon", "prometheus", "registry"]) {
    const { constraints } = services[`fuzzyscale_${name}`].spec.deploy.placement;
    expect(constraints).toEqual(["node.role == manager", "node.labels.fuzzyscale.node == manager"]);
  }
  expect(services.fuzzyscale_mosquitto.spec.secrets).toContainEqual({ source: "mqtt-camera-password" });
  expect(services.fuzzyscale_mosquitto.configs["mosquitto-acl"]).toContain(
    "user camera\ntopic write a/{{ 6 * 7 }}/it's\ntopic read b/#\n",
  );
  const { "basic-auth-user": user, "registry-htpasswd": htpasswd, ...passwords } = secrets;
  expect(htpasswd).toMatch(/^fuzzyscale:\$2b\$05\$.{53}$/);
  passwords["registry-password"] = world.read(KEPT, "secrets/registry-password");
  expect([user, new Set(Object.values(passwords)).size]).toEqual(["admin", 7]);
  for (const [name, value] of Object.entries(passwords)) {
    expect(value).toMatch(/^[0-9a-f]{48}$/);
    expect(world.read(KEPT, "secrets", name)).toBe(value);
    expect(statSync(world.path(KEPT, "secrets", name)).mode & 0o777).toBe(0o600);
    expect(first.all).not.toContain(value);
  }
  expect(first.all).not.toContain(token);

  const before = world.swarm();
  expect(changesOf(await ends(0, world.cluster("up")))).toEqual([0, 0, 0]);
  expect(world.swarm()).toEqual({ ...before, history: ["deploy all", "check all", "check all"] });

  world.describe(["w1", "w3"], more);
  expect((await ends(1, world.cluster("up"))).stdout).toContain("[w3]: UNREACHABLE");
  expect(world.swarm().removed.slice(2)).toMatchObject([
    { Description: { Hostname: "w2" }, Spec: { Availability: "drain" } },
  ]);
  await world.boot("w3");
  await ends(0, world.cluster("up"));
  expect(namesOf(world.swarm().nodes)).toEqual(["manager", "w1", "w3"]);
});

test("data outlives an upgrade, a rollback, `down` and the manager's card", SLOW, async (context) => {
  const world = await makeWorld(context, ["manager", "w1"]);
  const daemon = () => world.swarm().services.fuzzyscale_daemon;
  const files = ["state", "prometheus"].map((name) => `${VOLUMES}/fuzzyscale_${name}/_data/data`);
  world.describe(["w1"]);
  writeFileSync(world.path("good.yml"), CONFIG);
  await ends(0, world.cluster("up", "--config", "good.yml"));
  const { secrets } = world.swarm();
  const old = daemon().Image;
  for (const file of files) writeFileSync(world.path(file), file);
  const functions = {
    gatherer: { Name: "gatherer", Image: "127.0.0.1:0/fuzzyscale-gatherer:1", Labels: FUNCTION },
    resize: { Name: "resize", Image: "resize:1", Labels: FUNCTION },
  };
  world.editSwarm(({ services }) => Object.assign(services, functions));
  const expectKept = () => {
    expect(world.swarm().secrets).toEqual(secrets);
    expect(files.map((file) => world.read(file))).toEqual(files);
  };

  world.editSwarm((swarm) => swarm.nodes.push(nodeOf("dead", {}, "down")));
  world.editPackage("dist/cli.js", (text) => `${text}\n// A later release.\n`);
  await ends(0, world.cluster("up"));
  const upgraded = daemon();
  expect(upgraded.Image).not.toBe(old);
  expect(upgraded.configs.daemon).toBe(CONFIG);
  expect(world.engine("w1").images).toEqual(expect.arrayContaining([old, upgraded.Image]));
  expect(world.swarm().services).toMatchObject(functions);
  expect(Object.keys(world.swarm().configs)).toHaveLength(6);

  writeFileSync(world.path("bad.yml"), "discovery: {} # unhealthy\n");
  const failed = await ends(1, world.cluster("up", "--config", "bad.yml"));
  expect(wordsOf(failed)).toMatch(/fuzzyscale_daemon: is not running.*non-zero exit.*last words.*was rolled back/);
  expect(daemon()).toEqual(upgraded);

  const journal = world.path(VOLUMES, "fuzzyscale_state/_data/state/journal");
  mkdirSync(journal, { recursive: true });
  writeFileSync(`${journal}/0000000001.fsj`, "");
  await ends(0, world.cluster("backup", "it's a.tar.gz"));
  expect(readdirSync(journal)).toHaveLength(1);
  expect(statSync(world.path("it's a.tar.gz")).mode & 0o777).toBe(0o600);
  expect(readdirSync(world.path("hosts/manager/var/lib"))).toEqual(["docker", "fuzzyscale"]);
  await ends(2, world.cluster("backup", "it's a.tar.gz"));

  world.editSwarm(({ services }) => {
    services.trial = { Name: "trial", Image: "resize:2", Labels: { "com.openfaas.trial": "resize" } };
  });
  await ends(0, world.cluster("down"));
  expect(Object.keys(world.swarm().services)).toEqual(["resize"]);
  expect((await ends(1, world.cluster("restore", "it's a.tar.gz"))).stdout).toContain("has data of its own");
  expectKept();

  await world.boot("manager");
  writeFileSync(world.path("cut.tar.gz"), readFileSync(world.path("it's a.tar.gz")).subarray(0, -20));
  expect((await ends(1, world.cluster("restore", "cut.tar.gz"))).stdout).toContain("not a whole backup");
  await ends(0, world.cluster("restore", "it's a.tar.gz"));
  expect(readdirSync(journal)).toEqual([]);
  expectKept();
  expect(daemon()).toEqual(upgraded);
  expect(world.swarm().nodes.map(({ ID }) => ID)).toEqual([world.engine("manager").id, world.engine("w1").id]);
});

test(
  "an existing swarm keeps its gateway and its nodes, and gets only the daemon and agents",
  SLOW,
  async (context) => {
    const world = await makeWorld(context, ["manager"]);
    world.describe([]);
    await ends(0, world.on("manager", "docker swarm init --advertise-addr 192.0.2.10"));
    world.editSwarm((swarm) => {
      swarm.nodes.push(nodeOf("theirs"));
      swarm.services.func_gateway = { Name: "func_gateway", Image: "ghcr.io/openfaas/gateway:0.25.5" };
      swarm.secrets = { "basic-auth-password": "theirs", "mqtt-node-password": "theirs too" };
    });
    const before = world.swarm();
    expect((await ends(1, world.cluster("up"))).stdout).toContain("already runs func_gateway");
    expect(world.swarm()).toEqual(before);

    writeFileSync(world.path("own.yml"), CONFIG);
    await ends(2, world.cluster("up", "--network", "func_functions"));
    await ends(2, world.cluster("up", "--config", "missing.yml"));
    await ends(
      0,
      world.cluster("up", "--network", "func_functions", "--broker", "mqtt://theirs:1883", "--config", "own.yml"),
    );
    const { services, secrets, nodes, networks } = world.swarm();
    expect(Object.keys(services).sort()).toEqual(["func_gateway", "fuzzyscale_agent", "fuzzyscale_daemon"]);
    expect(services.fuzzyscale_agent.spec.command).toContain("mqtt://theirs:1883");
    expect(networks.functions).toMatchObject({ name: "func_functions", external: true });
    expect(secrets).toEqual({ ...before.secrets, "daemon-api-token": expect.stringMatching(/^[0-9a-f]{48}$/) });
    expect(namesOf(nodes)).toEqual(["manager", "theirs"]);
    expect(changesOf(await ends(0, world.cluster("up")))).toEqual([0]);

    const Spec = { Role: "manager", Availability: "active", Labels: { "fuzzyscale.node": "second" } };
    world.editSwarm((swarm) => swarm.nodes.push(nodeOf("second", Spec)));
    expect((await ends(1, world.cluster("up"))).stdout).toContain("This node is a manager");
    expect(world.swarm().nodes.at(-1).Spec).toEqual(Spec);
  },
);

test(
  "a stack with faas-swarm is upgraded provider first, and `up` fails on what does not answer",
  SLOW,
  async (context) => {
    const world = await makeWorld(context, ["manager"]);
    const names = () => Object.keys(world.swarm().services);
    world.describe([]);
    world.setEngine("manager", { isOffline: true });
    expect(wordsOf(await ends(1, world.cluster("up")))).toMatch(/no such host.*cannot get the image ghcr.io/);
    world.setEngine("manager", { isOffline: false });

    // The release before, as it left the manager.
    const old = `${KEPT}/releases/old`;
    cpSync("test/fixtures/release-with-faas-swarm", world.path(old), { recursive: true });
    const deploy =
      "set -a; . releases/old/environment; docker stack deploy -c releases/old/docker-compose.yml fuzzyscale";
    await ends(0, world.on("manager", `cd /var/lib/fuzzyscale; ln -s releases/old current; ${deploy}`));
    world.editSwarm(({ secrets }) => delete secrets["daemon-api-token"]);
    rmSync(world.path(KEPT, "secrets/daemon-api-token"));
    const config = world.read(old, "fuzzyscale.yml");
    writeFileSync(world.path(KEPT, "settings.json"), JSON.stringify({ version: 1, config, network: "", broker: "" }));
    const up = async (code, change) => {
      world.editSwarm((swarm) => change(Object.assign(swarm, { history: [] })));
      return wordsOf(await ends(code, world.cluster("up")));
    };
    const rollOut = ["deploy provider", "check fuzzyscale_provider", "deploy all", "check all"];

    const idle = await up(1, (swarm) => Object.assign(swarm, { daemonIsIdle: true }));
    expect(idle).toMatch(/gatherer: it has not been updated to 127.0.0.1:0.*was rolled back/);
    expect(world.swarm().history).toEqual([...rollOut, "deploy all", "check all", "remove fuzzyscale_provider"]);
    expect(names()).toContain("fuzzyscale_faas-swarm");

    const broken = await up(1, (swarm) => {
      swarm.daemonIsIdle = false;
      swarm.services.resize = { Name: "resize", Image: "resize:1", Labels: FUNCTION, error: "No such image" };
    });
    expect(broken).toMatch(/resize: no replica is running.*No such image.*the new release stays/);
    expect(world.swarm().history).toEqual([...rollOut, "remove fuzzyscale_faas-swarm"]);
    const { secrets, services: upgraded } = world.swarm();
    expect(secrets["daemon-api-token"]).toMatch(/^[0-9a-f]{48}$/);
    const [before, after] = [config, upgraded.fuzzyscale_daemon.configs.daemon].map((text) => parse(text));
    expect(before.api.token).toEqual(before.platform.password);
    expect(after).toEqual({ ...before, api: { ...before.api, token: { file: "/run/secrets/daemon-api-token" } } });

    const locked = await up(1, ({ services }) => {
      delete services.resize;
      services["fuzzyscale_basic-auth-plugin"].mute = true;
    });
    expect(locked).toMatch(/fuzzyscale_gateway: its login does not work.*no such host.*nothing to deploy/);
    await up(0, () => {});
    expect(world.swarm().history).toEqual(rollOut);
  },
);

test("a deployment keeps a second one out, and ends when `up` is interrupted", SLOW, async (context) => {
  const world = await makeWorld(context, ["manager"]);
  world.describe([]);
  await ends(0, world.on("manager", "docker swarm init --advertise-addr 192.0.2.10"));
  world.editSwarm((swarm) => Object.assign(swarm, { checkHangs: true }));
  const first = world.cluster("up");
  await expect.poll(() => world.swarm().history, { timeout: 200_000 }).toContain("check all");
  expect(wordsOf(await ends(1, world.cluster("up")))).toContain("is at work on manager");

  first.kill();
  expect((await ends(1, first)).stderr).toContain("was interrupted");
  // Every process of the deployment holds the lock.
  await expect.poll(async () => (await world.on("manager", "flock -n /run/fuzzyscale.lock true")).exitCode).toBe(0);
  expect(readdirSync(world.path(KEPT))).toContain("unsettled");
});

test("a worker gives up a join that never ends, and says so", SLOW, async (context) => {
  const world = await makeWorld(context, ["manager", "w1"]);
  await ends(0, world.on("manager", "docker swarm init --advertise-addr 192.0.2.10"));
  world.setEngine("w1", { slowJoin: 100 });
  cpSync("ansible/roles/fuzzyscale/files/join.sh", world.path("shared/join.sh"));
  const join = (token) => ends(1, world.on("w1", `echo ${token} | bash /mnt/join.sh 192.0.2.10:2377 2 0`));
  expect((await join("wrong")).stderr).toContain("invalid join token");
  expect((await join(world.swarm().token)).stderr).toContain("gave up joining 192.0.2.10:2377");
  expect(world.engine("w1").id).toBe("");
});

test("an old engine, a taken name, a foreign node, half a restore and no manager are named", SLOW, async (context) => {
  const world = await makeWorld(context, ["manager", "w1"]);
  const refusal = async () => (await ends(1, world.cluster("up", "--check"))).stdout.replace(/\s+/g, " ");
  const { setEngine } = world;

  // The cluster file refuses these names itself, but Ansible can be used without one.
  world.describe([]);
  writeFileSync(world.path("inventory.yml"), (await ends(0, world.cluster("inventory"))).stdout);
  const users = JSON.stringify({ fuzzyscale_mqtt_users: ["fleet", "fleet-2", "a@b"].map((name) => ({ name })) });
  const alone = await ends(2, world.playbook("-i", "inventory.yml", "-e", users, "package/ansible/up.yml"));
  expect(alone.stdout.replace(/\s+/g, " ")).toContain("Rename the MQTT user fleet, a@b.");

  world.describe(["w1"]);
  setEngine("w1", { id: "theirs", manager: "192.0.2.99:2377" });
  expect(await refusal()).toContain("w1 belongs to another swarm");

  await ends(0, world.on("manager", "mkdir /var/lib/fuzzyscale && touch /var/lib/fuzzyscale/restoring"));
  expect(await refusal()).toContain("A restore on manager was cut short");
  rmSync(world.path(KEPT, "restoring"));

  // This machine's kernel may have the module.
  await ends(0, world.on("manager", "mount -n -t tmpfs none /sys/module"));
  world.program("shared/bin/modprobe", '#!/bin/sh\n[ "$(hostname)" != manager ]\n');
  expect(await refusal()).toMatch(/kernel of manager has no vxlan.*linux-modules-extra-raspi/);
  world.program("shared/bin/modprobe", "#!/bin/sh\n");

  setEngine("manager", { version: "20.10.24" });
  expect(await refusal()).toContain("manager has Docker 20.10.24");

  rmSync(world.path("pids/192.0.2.10"));
  expect(await refusal()).toContain("The manager manager did not answer");
});

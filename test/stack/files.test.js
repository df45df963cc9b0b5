import { readFileSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readStack } from "../../src/adapters/platforms/openfaas/stack.ts";
import { loadConfig } from "../../src/config/config.ts";
import { packagePath } from "../../src/util/files.ts";
import { hostRefusal } from "../../src/util/own-names.ts";
import { parseDuration } from "../../src/util/time.ts";
import { needProgram } from "../support/needs.js";
import { dockerStackConfig, renderStack } from "./support.js";

const NATS = ["stack/nats.yml"];
const MEBIBYTE = 2 ** 20;
const namesWhere = (services, holds) => Object.keys(services).filter((name) => holds(services[name]));

test("Docker accepts the stack, and async calls only with their overlay", async (context) => {
  const plain = (await renderStack(context)).services;
  const queued = (await renderStack(context, {}, NATS)).services;
  expect(Object.keys(queued)).toEqual(Object.keys(plain));
  const { volumes, environment } = queued.provider;
  expect(volumes.map(({ target }) => target).sort()).toEqual([environment.FUZZYSCALE_QUEUE, "/var/run/docker.sock"]);
  expect(environment.FUZZYSCALE_QUEUE_LISTEN).toBe(`0.0.0.0:${queued.gateway.environment.faas_nats_port}`);
  expect(queued.gateway.environment).toEqual({
    ...plain.gateway.environment,
    faas_nats_address: "provider",
    faas_nats_port: "4222",
  });
  expect(plain.gateway.environment).not.toHaveProperty("faas_nats_address");
});

test("the stack is refused without a tag for its images", async (context) => {
  expect(await dockerStackConfig(context, {})).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("TAG") });
});

test("variables choose the images and rename every config", async (context) => {
  const variables = { REGISTRY: "pi:5000/", TAG: "7", REVISION: "b" };
  const { services, configs } = await renderStack(context, variables);
  expect(services.agent.image).toBe("pi:5000/fuzzyscale:7");
  expect(services.daemon.environment).toMatchObject({ REGISTRY: "pi:5000/", TAG: "7" });
  expect(services.provider.image).toBe("pi:5000/fuzzyscale:7");
  expect(namesWhere(configs, ({ name }) => !name.endsWith("-b"))).toEqual([]);
});

test("only the gateway, the broker and the registry are published, and no secret has a default", async (context) => {
  const { services, secrets } = await renderStack(context, {}, NATS);
  const published = Object.entries(services).flatMap(([name, { ports = [] }]) => ports.map((p) => [name, p.target]));
  expect(Object.fromEntries(published)).toEqual({ gateway: 8080, mosquitto: 1883, registry: 5000 });
  expect(published).toHaveLength(3);
  expect(namesWhere(services, ({ environment }) => environment?.basic_auth === "true")).toEqual(["gateway"]);
  expect(services.provider.command).toContain("--password-file=/run/secrets/basic-auth-password");
  // With "true", anyone is relayed to port 8080 of any host.
  expect(services.gateway.environment.direct_functions).toBe("false");
  expect(namesWhere(services, (service) => JSON.stringify(service).includes("docker.sock"))).toEqual(["provider"]);
  expect(namesWhere(secrets, ({ external }) => !external)).toEqual([]);
});

test("every service is pinned, bounded and checked, and together they leave a 1 GB manager a third", async (context) => {
  const { services } = await renderStack(context, {}, NATS);
  expect(namesWhere(services, ({ image }) => !/:v?\d/.test(image))).toEqual([]);
  expect(namesWhere(services, ({ logging }) => !logging?.options["max-size"])).toEqual([]);
  expect(namesWhere(services, ({ healthcheck }) => !healthcheck)).toEqual(["agent"]);
  const limits = Object.values(services).map(({ deploy }) => Number(deploy.resources.limits.memory) / MEBIBYTE);
  expect(limits.reduce((sum, limit) => sum + limit)).toBeLessThanOrEqual((1024 * 2) / 3);
});

test("what has a volume stays on the manager, and the agent runs everywhere", async (context) => {
  const { services } = await renderStack(context);
  const roams = ({ deploy }) => !deploy.placement?.constraints.includes("node.role == manager");
  expect(namesWhere(services, roams)).toEqual(["agent"]);
  expect(services.agent).toMatchObject({ hostname: "{{.Node.Hostname}}", deploy: { mode: "global" } });
});

test("the daemon's state is on its volume, and Prometheus keeps what calibration needs", async (context) => {
  const { services, configs } = await renderStack(context);
  const { state, calibration } = loadConfig(configs.daemon.file);
  expect(state.directory).toMatch(new RegExp(`^${services.daemon.volumes[0].target}/`));
  const flags = Object.fromEntries(services.prometheus.command.map((flag) => flag.split("=")));
  expect(flags["--storage.tsdb.path"]).toBe(services.prometheus.volumes[0].target);
  expect(parseDuration(flags["--storage.tsdb.retention.time"])).toBeGreaterThan(calibration.history);
});

test("the daemon's token is a secret that nothing else has, and the daemon answers to the name that is scraped", async (context) => {
  const { services, configs } = await renderStack(context);
  const { api, platform } = loadConfig(configs.daemon.file);
  const mounts = ({ secrets = [] }) => secrets.some(({ source }) => api.token.file === `/run/secrets/${source}`);
  expect(namesWhere(services, mounts)).toEqual(["daemon"]);
  expect(api.token).not.toEqual(platform.password);
  const job = parse(readFileSync(configs.prometheus.file, "utf8")).scrape_configs.at(-1);
  expect(job.job_name).toBe("fuzzyscale");
  expect(hostRefusal(job.static_configs[0].targets[0], api.listen.host, api.hosts)).toBeNull();
});

test("a function that logs in to the broker asks for the secret that it reads, and no other does", async (context) => {
  const { services } = await renderStack(context, { PLACEMENT: "node.role == worker" });
  const functions = readStack(packagePath("functions/stack.yml"), services.daemon.environment);
  for (const { service, envVars, secrets = [], constraints } of functions) {
    const mounted = secrets.map((name) => `/var/openfaas/secrets/${name}`);
    expect(mounted, service).toEqual(envVars.mqtt_url ? [envVars.mqtt_password_file] : []);
    expect(constraints, service).toEqual(["node.role == worker"]);
  }
});

test("promtool accepts the Prometheus configuration", async (context) => {
  const args = ["check", "config", packagePath("stack/prometheus.yml")];
  expect((await execa(needProgram(context, "promtool"), args)).stdout).toContain("SUCCESS");
});

test("systemd finds nothing to say about the unit", async (context) => {
  const args = ["verify", "--recursive-errors=no", packagePath("stack/fuzzyscale.service")];
  const result = await execa(needProgram(context, "systemd-analyze"), args, { reject: false });
  // An unknown key is only a warning.
  expect(result).toMatchObject({ exitCode: 0, stderr: "" });
});

test("the docs name every variable and secret of the stack", () => {
  const [compose, docs] = ["docker-compose.yml", "docs/cluster.md"].map((file) =>
    readFileSync(packagePath(file), "utf8"),
  );
  const names = Array.from(compose.matchAll(/\$\{(\w+)|([\w-]+): \{ external/g), (match) => match[1] ?? match[2]);
  expect(names).toEqual(expect.arrayContaining(["TAG", "basic-auth-user"]));
  expect(names.filter((name) => !docs.includes(`\`${name}\``))).toEqual([]);
});

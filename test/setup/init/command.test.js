import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { fakeDocker } from "../../adapters/platforms/docker.js";
import { clientOf, PASSWORD, soon, TINY_FUNCTION, tinyFolder } from "../../adapters/platforms/support.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch, scratchFile } from "../../support/files.js";
import { server } from "../../support/servers.js";
import { env, gatewayWith, init, runOn } from "./support.js";

test("on the local platform it writes a config from what it saw, and `run` on that changes nothing", async () => {
  const image = `tiny=${process.execPath} ${TINY_FUNCTION}`;
  const local = fuzzyscale(["local", "--listen", "127.0.0.1:0", "--image", image], { env });
  const url = await new Promise((resolve) => local.stdout.once("data", (line) => resolve(String(line).trim())));
  const gateway = clientOf(url);
  const labels = { "com.openfaas.scale.min": "2", "com.openfaas.scale.max": "11" };
  await gateway.deploy(tinyFolder().spec({}, { labels }), soon());
  await gateway.scale("tiny", 1, soon());
  await expect.poll(async () => (await gateway.status("tiny", soon())).ready).toBe(1);
  for (let call = 0; call < 120; call++) await (await fetch(`${url}/function/tiny`)).text();

  const files = { password: PASSWORD };
  const { cwd, file, text, stderr, config } = await init(["--gateway", url, "--password-file", "password"], { files });
  expect(config).toMatchObject({
    dryRun: true,
    monitor: { type: "scrape", url: `${url}/metrics` },
    targets: [{ name: "tiny", replicas: { min: 2, max: 11 } }],
  });
  expect(config.targets[0].metrics).toEqual({});
  expect(text).toContain("The monitor has the router's metrics for it");
  expect(text).toContain("of 120 calls since the counters began");
  expect(text + stderr).not.toContain(PASSWORD);
  expect(stderr).toContain("fuzzyscale run --config fuzzyscale.yml");
  expect(readdirSync(cwd).sort()).toEqual(["fuzzyscale.yml", "password"]);
  const [, schemaUrl] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(text);
  expect(JSON.parse(readFileSync(new URL(schemaUrl), "utf8")).title).toBe("fuzzyscale config");

  const uncommented = text.replace(/^# (api:| {2}listen:| {2}token:)/gm, "$1");
  expect(parse(uncommented).api).toEqual({ listen: "127.0.0.1:9470", token: { file: "api-token" } });
  expect(text).toContain("openssl rand -hex 24 > api-token");

  const daemon = runOn(file);
  await expect.poll(daemon.log).toContain("dry run: tiny 1 → 2");
  expect(daemon.log()).toContain("without `dryRun: true`");
  writeFileSync(file, readFileSync(file, "utf8").replace("dryRun: true", ""));
  daemon.child.kill("SIGHUP");
  await expect.poll(daemon.log).toContain("a change of dryRun needs a restart");
  expect((await gateway.status("tiny", soon())).replicas).toBe(1);
});

test("on a swarm it only reads, and a dry run starts without a monitor", async () => {
  const docker = await fakeDocker();
  docker.add("shop_web", { replicas: 6 });
  docker.add("stopped", { replicas: 0 });
  docker.add("labelled", { labels: { "fuzzyscale.slo.latency": "2s" } });
  docker.add("agent", { spec: JSON.stringify({ Name: "agent", Mode: { Global: {} } }) });
  const { file, text, stderr, config } = await init(["--docker", `unix://${docker.socket}`]);
  expect(config).toMatchObject({
    platform: { type: "swarm", socket: docker.socket },
    discovery: {},
    targets: [{ name: "shop_web", replicas: { min: 6, max: 12 } }],
  });
  expect(text).toContain("latency: 1s # guess");
  expect(text).toContain("agent is a global service");
  expect(stderr).toContain("4 services: 1 target, 1 described by labels, 2 left out");

  await expect.poll(runOn(file).log).toContain("the config has no `monitor`");
  expect(docker.requests.filter((request) => !request.startsWith("GET "))).toEqual([]);
  const live = scratchFile("live.yml", text.replace("dryRun: true", ""));
  expect((await fuzzyscale(["run", "--config", live])).stderr).toContain("monitor: is required");
});

test("it warns of the clamp where a label asks for more, and guesses within it", async () => {
  const labels = { "com.openfaas.scale.max": "20" };
  const { url } = await gatewayWith([
    { name: "big", replicas: 1, labels },
    { name: "007", replicas: 1 },
  ]);
  const { text, stderr, config } = await init(["--gateway", url], { env });
  expect(config.targets.map(({ name, replicas }) => `${name} ${replicas.max}`)).toEqual(["007 5", "big 20"]);
  expect(config.platform.password).toEqual({ env: "FUZZYSCALE_GATEWAY_PASSWORD" });
  expect(stderr.match(/^warning: .*/gm)).toEqual([expect.stringContaining("1 to 5 replicas, and big needs 1 to 20")]);
  expect(text).toContain("# Warning: gateway");
  expect(stderr).toMatch(
    /metrics: it refused the login.*not on its stock port.*cannot scale.*--metrics .*--publish-add/s,
  );
  expect(stderr).not.toContain("fuzzyscale run");
});

test("an empty gateway gives a config that waits for labels, on stdout if asked", async () => {
  const cwd = scratch();
  const { url } = await gatewayWith([]);
  const { stdout } = await fuzzyscale(["init", "--gateway", url, "--file", "-"], { cwd, env });
  expect(parse(stdout)).toMatchObject({ dryRun: true, discovery: {} });
  expect(stdout).toContain("# - name: NAME");
  expect(readdirSync(cwd)).toEqual([]);
});

test("a refusal says what to give, and leaves the folder as it was", async () => {
  const { url } = await gatewayWith([]);
  const cwd = scratch({ "mine.yml": "mine" });
  const refusals = [
    [[], 2, "--gateway http://HOST:8080 for OpenFaaS, or --docker"],
    [["--gateway", url, "--file", "mine.yml"], 2, "mine.yml: it exists already"],
    [["--gateway", url.replace("//", "//admin:hunter2@")], 2, "--gateway: expected a URL"],
    [["--gateway", url, "--monitor-token-file", "mine.yml"], 2, "login needs --prometheus or --metrics"],
    [["--gateway", url, "--prometheus", url, "--monitor-user", "me"], 2, "--monitor-password-file together"],
    [["--gateway", url], 1, "needs a login; give --password-file"],
  ];
  for (const [args, exitCode, message] of refusals) {
    const result = await fuzzyscale(["init", ...args], { cwd });
    expect(result).toMatchObject({ exitCode, stdout: "", stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toContain("hunter2");
  }
  expect(readdirSync(cwd)).toEqual(["mine.yml"]);
  expect(readFileSync(join(cwd, "mine.yml"), "utf8")).toBe("mine");
});

test("on a swarm it finds the proxy, and what each service is called there", async () => {
  const docker = await fakeDocker();
  const TaskTemplate = { ContainerSpec: { Image: "traefik:v3.7@sha256:0a" } };
  docker.add("edge", { spec: JSON.stringify({ Name: "edge", Mode: { Global: {} }, TaskTemplate }) });
  docker.add("shop_web", { labels: { "traefik.http.services.shop.loadbalancer.server.port": "80" } });
  docker.add("shop_api", { labels: { "com.docker.stack.namespace": "shop" } });
  docker.add("shop_db");
  const metricsOf = ({ targets }) => Object.fromEntries(targets.map(({ name, metrics }) => [name, metrics]));

  const blind = await init(["--docker", docker.socket]);
  expect(metricsOf(blind.config)).toEqual({ shop_web: { preset: "traefik", service: "shop" } });
  expect(blind.text).toContain('# monitor: { type: scrape, url: "http://edge:8080/metrics" }');

  const page = [
    'traefik_service_requests_total{protocol="http",service="shop@swarm"} 200',
    ...["0.1", "0.3", "1.2", "+Inf"].map(
      (le) => `traefik_service_request_duration_seconds_bucket{protocol="http",service="shop@swarm",le="${le}"} 200`,
    ),
    'haproxy_backend_current_sessions{proxy="api"} 0',
  ];
  const { url } = await server((_, response) => response.end(page.join("\n")));
  const { config } = await init(["--docker", docker.socket, "--metrics", url]);
  expect(metricsOf(config)).toEqual({
    shop_web: { preset: "traefik", service: "shop" },
    shop_api: { preset: "haproxy", service: "api" },
  });
  expect(config.targets.find(({ name }) => name === "shop_web").slo.latency).toBe(0.3);
});

test.for([
  [{ takesAsync: true }, true],
  [{ takesAsync: false }, false],
  [{ takesAsync: true, fuzzyscale: { async: true } }, false],
])(
  "`init` and `doctor` say when a gateway's async calls are not measured: %j",
  async ([{ takesAsync, fuzzyscale: own }, isSaid]) => {
    const { url } = await gatewayWith([{ name: "app", replicas: 1, fuzzyscale: own }], { takesAsync });
    const metrics = await server((_, response) => response.end('gateway_service_count{function_name="app"} 1\n'));
    const { file, stderr } = await init(["--gateway", url, "--metrics", metrics.url], { env });
    expect(stderr.includes("takes async calls")).toBe(isSaid);
    const { remarks } = JSON.parse((await fuzzyscale(["doctor", "--config", file, "--json"], { env })).stdout);
    expect(remarks.map(({ kind }) => kind)).toEqual(isSaid ? ["async"] : []);
  },
);

test.for([
  ["faas-request", []],
  ["orders", ["async"]],
])("a target on the channel %s leaves `doctor` the remarks %j", async ([channel, kinds]) => {
  const { url } = await gatewayWith([{ name: "app", replicas: 1 }], { takesAsync: true });
  const metrics = await server((_, response) => response.end('gateway_service_count{function_name="app"} 1\n'));
  const { file } = await init(["--gateway", url, "--metrics", metrics.url], { env });
  const config = parse(readFileSync(file, "utf8"));
  config.targets[0].metrics = { queue: { type: "nats-streaming", url: metrics.url, channel, group: "faas" } };
  writeFileSync(file, JSON.stringify(config));
  const { remarks } = JSON.parse((await fuzzyscale(["doctor", "--config", file, "--json"], { env })).stdout);
  expect(remarks.map(({ kind }) => kind)).toEqual(kinds);
});

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { server } from "../support/servers.js";
import { openDesk, strangers } from "./desk.js";
import { COMMANDS, PAGES } from "./manual.js";
import { ALONE, ON_SITE, ruleFor } from "./rules.js";
import { startSite } from "./site.js";

const CONFIG = "fuzzyscale.yml";
/** For a page that shows no config. */
const USUAL = { targets: [{ name: "gatherer", slo: { latency: "2.5s" }, replicas: { max: 8 } }] };

const commandsIn = (list) => COMMANDS.filter(({ args }) => ruleFor(args)?.list === list);
const configOf = ({ files }) => ({ ...USUAL, ...parse(files[CONFIG] ?? "{}") });

function start(desk, { args }, { replace = {}, add = [], written = [], input }) {
  const replaced = args.map((arg, index) => replace[args[index - 1]] ?? arg);
  return desk.start([...replaced, ...add], { input, written: args.filter((_, i) => written.includes(args[i - 1])) });
}

async function expectSuccess(child, { title }, { shows = /\w/ } = {}) {
  const { exitCode, all } = await child;
  expect.soft(exitCode, `${title}\n${all}\n`).toBe(0);
  expect.soft(all, title).toMatch(shows);
}

async function run(desk, command, rule) {
  const child = start(desk, command, rule);
  if (rule.serves) {
    let output = "";
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => {
        output += text;
        if (!child.killed && rule.shows.test(output)) child.kill();
      });
  }
  await expectSuccess(child, command, rule);
}

/** Points the desk's config at the site. It is the one that `init` has written, or else the page's. */
function adaptConfig(desk, command, site) {
  const file = join(desk.folder, CONFIG);
  const config = existsSync(file) && !command.files[CONFIG] ? parse(readFileSync(file, "utf8")) : configOf(command);
  const ours = {
    monitor: { type: "prometheus", url: site.prometheus },
    platform: { type: "openfaas", url: site.gateway, password: { file: "password" } },
    api: { listen: new URL(site.daemon).host, token: { file: "api-token" } },
    interval: "500ms",
  };
  desk.write(CONFIG, stringify({ ...config, ...ours }));
}

/** Returns what stops it. */
async function startDaemon(desk, command, site) {
  const child = start(desk, command, {});
  const hasDecided = () =>
    fetch(`${site.daemon}/status`).then(
      async (reply) => Object.values((await reply.json()).targets).some(({ decision }) => decision),
      () => false,
    );
  await expect.poll(async () => child.exitCode !== null || (await hasDecided()), { timeout: 45_000 }).toBe(true);
  return () => {
    child.kill();
    return expectSuccess(child, command);
  };
}

/** In the page's order and in one folder, as a reader would. */
async function followPage(commands, site) {
  const desk = openDesk(site.own);
  let stopDaemon = null;
  for (const command of commands) {
    const rule = ruleFor(command.args).rule(site);
    if (command.args.includes("--config")) adaptConfig(desk, command, site);
    if (rule.isDaemon || rule.stopsDaemon) {
      await stopDaemon?.();
      stopDaemon = null;
    }
    if (rule.isDaemon) stopDaemon = await startDaemon(desk, command, site);
    else await run(desk, command, rule);
  }
  await stopDaemon?.();
}

/** Several pages give the same command, and it is run once. */
const keyOf = ({ args, files }) => JSON.stringify(args.map((arg) => [arg, files[arg]]));
const distinct = new Map(commandsIn(ALONE).map((command) => [keyOf(command), [command.title, command]]));

test.for([...distinct.values()])("%s runs", async ([, command]) => {
  const [desk, { rule }] = [openDesk(), ruleFor(command.args)];
  for (const [name, text] of Object.entries({ ...command.files, ...rule.files })) desk.write(name, text);
  await run(desk, command, rule);
});

test("the commands for a gateway, a broker, Prometheus or the daemon run", { timeout: 240_000 }, async (context) => {
  const commands = commandsIn(ON_SITE);
  const configs = commands.filter(({ args }) => args.includes("--config")).map(configOf);
  const site = await startSite(context, new Set(configs.flatMap(({ targets }) => targets.map(({ name }) => name))));
  for (const page of PAGES)
    await followPage(
      commands.filter((command) => command.page === page),
      site,
    );
});

test("an argument with an address that is not the test's own is found", () => {
  const others = ["http://127.0.0.1:2", "mqtt://a.invalid", "192.0.2.1", "a.invalid:1", "/run/a.sock", "web=/a.csv"];
  expect(strangers([...others, "http://127.0.0.1:1/status", "1:20", "a.csv"], ["127.0.0.1:1"])).toEqual(others);
});

test("a command cannot reach or serve an address that only its config names", async () => {
  const requests = [];
  const { url } = await server((request, response) => response.end(`${requests.push(request.url)}`));
  const desk = openDesk();
  const platform = { type: "openfaas", url };
  desk.write(CONFIG, stringify({ ...USUAL, platform, api: { listen: new URL(url).host } }));
  expect((await desk.start(["status", "--config", CONFIG])).stderr).toContain("refused to connect");
  expect((await desk.start(["run", "--dry-run", "--config", CONFIG])).stderr).toContain("refused to listen");
  expect(() => desk.start(["status", "--url", url])).toThrow("no rule replaces");
  expect(requests).toEqual([]);
});

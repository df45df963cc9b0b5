// Stands in for `docker` on a test host. The swarm is a file that the hosts share; the rest is in the host's own /var.
// The real client, which needs no engine for that, reads each stack. A daemon whose config says "unhealthy" never runs.
// The health check is the real one, and asks the stand-ins of services-stand-in.js.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { parse } from "yaml";
import NODES_AFTER_SLOW_JOIN from "../../fixtures/docker-26.1.5/nodes-after-timed-out-join.json" with { type: "json" };
import { serveEngine, serveGateway } from "./services-stand-in.js";

const SWARM = "/mnt/swarm.json";
const ENGINE = "/var/lib/docker/engine.json";
const IMAGES = "/var/lib/docker/images";
const VOLUMES = "/var/lib/docker/volumes";
const load = (file, otherwise) => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : otherwise);
const newId = () => randomBytes(8).toString("hex");

mkdirSync(VOLUMES, { recursive: true });
let swarm = load(SWARM, null);
const engine = load(ENGINE, { id: "", manager: null, images: [] });
const args = process.argv.slice(2);
const last = args.at(-1);
const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const isManager = () => engine.id !== "" && swarm?.managerId === engine.id;

function save() {
  writeFileSync(ENGINE, JSON.stringify(engine));
  writeFileSync(`${SWARM}.new`, JSON.stringify(swarm));
  renameSync(`${SWARM}.new`, SWARM);
}

function refuse(message) {
  save();
  console.error(`Error response from daemon: ${message}`);
  process.exit(1);
}

function print(rows) {
  for (const row of rows) {
    const at = (path) =>
      path
        .split(".")
        .filter(Boolean)
        .reduce((value, key) => value[key], row) ?? "";
    console.log(
      flag("--format")
        .replace(/{{json \(index (\S+) "(.*?)"\)}}/g, (_, path, key) => JSON.stringify(at(path)[key] ?? ""))
        .replace(/{{(json )?(\.[\w.]*)}}/g, (_, json, path) => (json ? JSON.stringify(at(path)) : at(path))),
    );
  }
}

function enter(manager) {
  if (engine.id) refuse("This node is already part of a swarm.");
  Object.assign(engine, { id: newId(), manager });
  const Spec = { Labels: {}, Availability: "active" };
  return { ID: engine.id, Description: { Hostname: hostname() }, Spec, Status: { State: "ready" } };
}

const node = (id) => swarm.nodes.find(({ ID }) => ID === id) ?? refuse(`no such node ${id}`);
const named = (things) => Object.keys(things).map((Name) => ({ Name }));
const createVolume = (name) => mkdirSync(`${VOLUMES}/${name}/_data`, { recursive: true });

function deploy() {
  const stack = parse(execFileSync("/mnt/docker-client", ["stack", "config", "-c", flag("-c")], { encoding: "utf8" }));
  for (const name of Object.keys(stack.secrets)) if (!(name in swarm.secrets)) refuse(`secret not found: ${name}`);
  for (const { name, file } of Object.values(stack.configs ?? {})) {
    const text = readFileSync(file, "utf8");
    if ((swarm.configs[name] ?? text) !== text) refuse("only updates to Labels are allowed");
    swarm.configs[name] = text;
  }
  for (const name of Object.keys(stack.volumes ?? {})) createVolume(`${last}_${name}`);
  for (const [name, spec] of Object.entries(stack.services)) {
    const files = (spec.configs ?? []).map(({ source }) => [source, swarm.configs[stack.configs[source].name]]);
    const configs = Object.fromEntries(files);
    const lacksImage = spec.image.startsWith("127.0.0.1:0/") && !engine.images.includes(spec.image);
    const error = configs.daemon?.includes("unhealthy") ? "task: non-zero exit (1)" : lacksImage ? "No such image" : "";
    const Name = `${last}_${name}`;
    swarm.services[Name] = { Name, Image: spec.image, error, spec, configs };
  }
  swarm.networks = stack.networks;
  swarm.history.push(`deploy ${Object.keys(stack.services).length > 1 ? "all" : Object.keys(stack.services)}`);

  // What the daemon does once it runs.
  const { error, configs, spec } = swarm.services.fuzzyscale_daemon ?? {};
  if (!stack.services.daemon || error || !configs.daemon.includes("deploy:") || swarm.daemonIsIdle) return;
  for (const Name of ["gatherer", "decision", "calc", "metrics", "fuzzy"]) {
    const Image = `${spec.environment.REGISTRY}fuzzyscale-${Name}:${spec.environment.TAG}`;
    swarm.services[Name] = { Name, Image, Labels: { "com.openfaas.function": Name } };
  }
}

/** Runs a script of the image beside an engine and a gateway, which are in this host's own namespaces. */
async function run() {
  const at = args.findIndex((word) => word.startsWith("/app/"));
  if (!engine.images.includes(args[at - 1])) refuse(`No such image: ${args[at - 1]}`);
  const script = args[at].replace("/app", `${IMAGES}/${args[at - 1].split(":").at(-1)}`);
  swarm.history.push(`check ${args[at + 4] ?? "all"}`);
  save();
  await Promise.all([serveEngine(swarm, "/var/run/docker.sock"), serveGateway(swarm, 8080)]);
  if (swarm.checkHangs) return;
  const [status] = await once(spawn(process.execPath, [script, ...args.slice(at + 1)], { stdio: "inherit" }), "exit");
  process.exit(status);
}

const addImage = (image) => Object.assign(engine, { images: [...new Set([...engine.images, image])] });

const onAnyNode = {
  version: () => print([{ Server: { Arch: "arm64", Version: engine.version ?? "26.1.5+dfsg1" } }]),
  info() {
    const isPending = engine.pending-- > 0;
    const state = { NodeID: engine.id, LocalNodeState: isPending ? "pending" : engine.id ? "active" : "inactive" };
    const RemoteManagers = engine.id ? [{ Addr: engine.manager }] : null;
    print([{ Swarm: { ...state, ControlAvailable: isManager(), RemoteManagers } }]);
  },
  build() {
    const recipe = readFileSync(flag("-f") ?? "Dockerfile", "utf8");
    for (const [, source] of recipe
      .replace(/\${FUNCTION}/g, flag("--build-arg")?.split("=")[1])
      .matchAll(/^COPY (\S+)/gm))
      if (!existsSync(source)) refuse(`COPY failed: ${source}`);
    if (!flag("-f")) cpSync(".", `${IMAGES}/${flag("-t").split(":").at(-1)}`, { recursive: true });
    addImage(flag("-t"));
  },
  pull: () => (engine.isOffline ? refuse("no such host") : addImage(last)),
  tag: () => addImage(last),
  run,
  rm() {},
  "image inspect": () => engine.images.includes(last) || refuse(`No such image: ${last}`),
  "image ls": () => print(engine.images.map((image) => /(?<Repository>.*):(?<Tag>.*)/.exec(image).groups)),
  "image rm": () => engine.images.splice(engine.images.indexOf(last), 1),
  "volume ls": () => console.log(readdirSync(VOLUMES).join("\n")),
  "volume create": () => createVolume(last),
  "volume inspect": () => print([{ Mountpoint: `${VOLUMES}/${last}/_data` }]),
  "swarm init"() {
    const nodes = [enter(`${flag("--advertise-addr")}:2377`)];
    const token = `SWMTKN-1-${newId()}`;
    swarm = {
      managerId: engine.id,
      address: engine.manager,
      token,
      nodes,
      removed: [],
      history: [],
      secrets: {},
      configs: {},
      services: {},
    };
    console.log(`docker swarm join --token ${token}`);
  },
  "swarm join"() {
    if (flag("--token") !== swarm?.token || last !== swarm.address) refuse("invalid join token or address");
    swarm.nodes.push(enter(last));
    if (!engine.slowJoin) return;
    swarm.nodes.push(...NODES_AFTER_SLOW_JOIN.filter(({ Status }) => Status.State === "unknown"));
    engine.pending = engine.slowJoin;
    refuse("Timeout was reached before node joined. The attempt to join the swarm will continue in the background.");
  },
  "swarm leave": () => Object.assign(engine, { id: "", manager: null, pending: 0 }),
};

const onManager = {
  "swarm join-token": () => console.log(swarm.token),
  "node ls"() {
    if (last === "-q") return console.log(swarm.nodes.map(({ ID }) => ID).join("\n"));
    const titled = (word) => word[0].toUpperCase() + word.slice(1);
    print(swarm.nodes.map(({ ID, Description, Status }) => ({ ID, ...Description, Status: titled(Status.State) })));
  },
  "node inspect": () => print(args.slice(4).map(node)),
  "node ps": () => print([{ CurrentState: node(last).Spec.Availability === "drain" ? "Shutdown" : "Running" }]),
  "node update"() {
    const { Spec } = node(last);
    if (flag("--availability")) Spec.Availability = flag("--availability");
    else Object.assign(Spec.Labels, Object.fromEntries([flag("--label-add").split("=")]));
  },
  "node rm": () => {
    swarm.removed.push(...swarm.nodes.splice(swarm.nodes.indexOf(node(last)), 1));
    console.log(last);
  },
  "secret ls": () => print(named(swarm.secrets)),
  "secret create"() {
    if (args[2] in swarm.secrets) refuse(`secret ${args[2]} already exists`);
    swarm.secrets[args[2]] = readFileSync(last, "utf8");
  },
  "config ls": () => print(named(swarm.configs)),
  "config rm": () => delete swarm.configs[last],
  "service ls"() {
    const label = flag("--filter")?.replace("label=", "");
    const services = Object.values(swarm.services).filter(({ Labels = {} }) => !label || label in Labels);
    print(services.map(({ Name, Image }) => ({ Name, Image })));
  },
  "service logs": () => console.log(`the last words of ${last}`),
  "service rm"() {
    delete swarm.services[last];
    swarm.history.push(`remove ${last}`);
    console.log(last);
  },
  "stack deploy": deploy,
};

const command = `${args[0]} ${args[1]}`;
if (command in onManager && !isManager()) refuse("This node is not a swarm manager.");
(onAnyNode[args[0]] ?? onAnyNode[command] ?? onManager[command] ?? (() => refuse(`unknown: ${command}`)))();
save();

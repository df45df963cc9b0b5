// Stands in for `docker` on a test host. The swarm is a file that the hosts share; the rest is in the host's own /var.
// The real client, which needs no engine for that, reads each stack. A daemon whose config says "unhealthy" never runs.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { parse } from "yaml";

const SWARM = "/mnt/swarm.json";
const ENGINE = "/var/lib/docker/engine.json";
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

function refuse(message) {
  console.error(`Error response from daemon: ${message}`);
  process.exit(1);
}

function print(rows) {
  for (const row of rows) {
    const at = (path) =>
      path
        .split(".")
        .filter(Boolean)
        .reduce((value, key) => value[key], row);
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
  return { ID: engine.id, Hostname: hostname(), Spec: { Labels: {} }, Status: { State: "ready" } };
}

const node = (id) => swarm.nodes.find(({ ID }) => ID === id) ?? refuse(`no such node ${id}`);
const named = (things) => Object.keys(things).map((Name) => ({ Name }));
const createVolume = (name) => mkdirSync(`${VOLUMES}/${name}/_data`, { recursive: true });

function deploy() {
  const stack = parse(execFileSync("/mnt/docker-client", ["stack", "config", "-c", flag("-c")], { encoding: "utf8" }));
  for (const name of Object.keys(stack.secrets)) if (!(name in swarm.secrets)) refuse(`secret not found: ${name}`);
  for (const { name, file } of Object.values(stack.configs)) {
    const text = readFileSync(file, "utf8");
    if ((swarm.configs[name] ?? text) !== text) refuse("only updates to Labels are allowed");
    swarm.configs[name] = text;
  }
  for (const name of Object.keys(stack.volumes)) createVolume(`${last}_${name}`);
  for (const [name, spec] of Object.entries(stack.services)) {
    const files = (spec.configs ?? []).map(({ source }) => [source, swarm.configs[stack.configs[source].name]]);
    const configs = Object.fromEntries(files);
    const lacksImage = spec.image.startsWith("fuzzyscale") && !engine.images.includes(spec.image);
    const running = spec.deploy?.mode === "global" ? 1 + (swarm.deadNodes ?? 0) : 1;
    const Replicas = `${lacksImage || configs.daemon?.includes("unhealthy") ? 0 : running}/1`;
    const Name = `${last}_${name}`;
    swarm.services[Name] = { Name, Image: spec.image, Replicas, UpdateStatus: null, spec, configs };
  }
  swarm.networks = stack.networks;
}

const onAnyNode = {
  version: () => print([{ Server: { Arch: "arm64", Version: engine.version ?? "26.1.5+dfsg1" } }]),
  info() {
    const state = { NodeID: engine.id, LocalNodeState: engine.id ? "active" : "inactive" };
    const RemoteManagers = engine.id ? [{ Addr: engine.manager }] : null;
    print([{ Swarm: { ...state, ControlAvailable: isManager(), RemoteManagers } }]);
  },
  build() {
    const recipe = readFileSync(flag("-f") ?? "Dockerfile", "utf8");
    for (const [, source] of recipe
      .replace(/\${FUNCTION}/g, flag("--build-arg")?.split("=")[1])
      .matchAll(/^COPY (\S+)/gm))
      if (!existsSync(source)) refuse(`COPY failed: ${source}`);
    engine.images = [...new Set([...engine.images, flag("-t")])];
  },
  "image ls": () =>
    print(engine.images.map((image) => ({ Repository: image.split(":")[0], Tag: image.split(":")[1] }))),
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
      secrets: {},
      configs: {},
      services: {},
    };
    console.log(`docker swarm join --token ${token}`);
  },
  "swarm join"() {
    if (flag("--token") !== swarm?.token || last !== swarm.address) refuse("invalid join token or address");
    swarm.nodes.push(enter(last));
  },
  "swarm leave": () => Object.assign(engine, { id: "", manager: null }),
};

const onManager = {
  "swarm join-token": () => console.log(swarm.token),
  "node ls": () => console.log(swarm.nodes.map(({ ID }) => ID).join("\n")),
  "node inspect": () => print(args.slice(4).map(node)),
  "node ps": () => print([{ CurrentState: node(last).Spec.Availability === "drain" ? "Shutdown" : "Running" }]),
  "node update"() {
    const { Spec } = node(last);
    if (flag("--availability")) Spec.Availability = flag("--availability");
    else Object.assign(Spec.Labels, Object.fromEntries([flag("--label-add").split("=")]));
  },
  "node rm": () => swarm.removed.push(...swarm.nodes.splice(swarm.nodes.indexOf(node(last)), 1)),
  "secret ls": () => print(named(swarm.secrets)),
  "secret create"() {
    if (args[2] in swarm.secrets) refuse(`secret ${args[2]} already exists`);
    swarm.secrets[args[2]] = readFileSync(last, "utf8");
  },
  "config ls": () => print(named(swarm.configs)),
  "config rm": () => delete swarm.configs[last],
  "service ls": () =>
    print(Object.values(swarm.services).map(({ Name, Image, Replicas }) => ({ Name, Image, Replicas }))),
  "service inspect": () => print([swarm.services[last]]),
  "service rm"() {
    delete swarm.services[last];
    console.log(last);
  },
  "stack deploy": deploy,
};

const command = `${args[0]} ${args[1]}`;
if (command in onManager && !isManager()) refuse("This node is not a swarm manager.");
(onAnyNode[args[0]] ?? onAnyNode[command] ?? onManager[command] ?? (() => refuse(`unknown: ${command}`)))();
writeFileSync(ENGINE, JSON.stringify(engine));
writeFileSync(`${SWARM}.new`, JSON.stringify(swarm));
renameSync(`${SWARM}.new`, SWARM);

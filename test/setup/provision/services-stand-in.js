// The engine's API and the gateway, for a swarm as docker-stand-in.js keeps it. test/setup/cluster/health.test.js holds the
// engine's replies to recorded ones. A service with an `error` has only a failed task; one that is `mute` gives 503.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";

function serviceOf({ Name, Image, Labels = {}, spec = {}, configs = {} }) {
  const ContainerSpec = { Image };
  if (spec.environment) ContainerSpec.Env = Object.entries(spec.environment).map((pair) => pair.join("="));
  if (configs.daemon) ContainerSpec.Configs = [{ ConfigID: "daemon", File: { Name: spec.configs[0].target } }];
  const Mode = spec.deploy?.mode === "global" ? { Global: {} } : { Replicated: { Replicas: 1 } };
  return { ID: Name, Spec: { Name, Labels, TaskTemplate: { ContainerSpec }, Mode } };
}

function tasksOf(swarm, service) {
  const { ID, Spec } = serviceOf(service);
  const Timestamp = "2026-01-01T00:00:00Z";
  return (Spec.Mode.Global ? swarm.nodes : swarm.nodes.slice(0, 1)).map((node) => ({
    ServiceID: ID,
    NodeID: node.ID,
    Spec: Spec.TaskTemplate,
    DesiredState: service.error ? "shutdown" : "running",
    Status: service.error ? { Timestamp, State: "failed", Err: service.error } : { Timestamp, State: "running" },
  }));
}

export function engineReplies(swarm) {
  const services = Object.values(swarm.services);
  const config = swarm.services.fuzzyscale_daemon?.configs.daemon ?? "";
  return {
    "/version": { ApiVersion: "1.45" },
    "/v1.45/nodes": swarm.nodes,
    "/v1.45/services": services.map(serviceOf),
    "/v1.45/tasks": services.flatMap((service) => tasksOf(swarm, service)),
    "/v1.45/configs/daemon": { Spec: { Data: Buffer.from(config).toString("base64") } },
  };
}

async function listen(at, answer) {
  const server = createServer((request, response) => {
    const [status, body = ""] = answer(request);
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(at), "listening");
  return server;
}

export function serveEngine(swarm, path) {
  rmSync(path, { force: true });
  return listen({ path }, ({ url }) => {
    const reply = engineReplies(swarm)[url];
    return reply ? [200, reply] : [404, { message: "page not found" }];
  });
}

export function serveGateway(swarm, port) {
  return listen({ host: "127.0.0.1", port }, ({ url, headers }) => {
    const { secrets, services } = swarm;
    const [, name] = /\/function\/([^/]+)/.exec(url) ?? [];
    if (url.startsWith("/system/")) {
      if (services["fuzzyscale_basic-auth-plugin"]?.mute) return [500, "lookup basic-auth-plugin: no such host"];
      const login = `Basic ${btoa(`${secrets["basic-auth-user"]}:${secrets["basic-auth-password"]}`)}`;
      if (headers.authorization !== login) return [401, "invalid credentials"];
      if (!name) return [200, []];
    }
    const found = services[name];
    if (!found || found.unknown) return [404];
    if (url.startsWith("/system/")) return [200, { name, replicas: 1, fuzzyscale: { update: found.update ?? null } }];
    return found.mute ? [503, "no replica is ready"] : [200, "OK"];
  });
}

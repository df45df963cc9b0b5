import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { scratch } from "../support/files.js";

const minorOf = (version) => Number(version.split(".")[1]);

/** A stand-in for a Swarm manager's API on a socket of its own. Specs are kept as text, as the engine sends them. */
export async function fakeDocker(state = {}) {
  const docker = {
    socket: join(scratch(), "docker.sock"),
    version: "1.52",
    minimum: "1.44",
    services: [],
    requests: [],
    ...state,
  };
  docker.add = (name, { replicas = 1, labels = {}, spec } = {}) => {
    const plain = JSON.stringify({ Name: name, Labels: labels, Mode: { Replicated: { Replicas: replicas } } });
    docker.services.push({ id: `abc${docker.services.length}xyz`, name, index: 41, spec: spec ?? plain });
    return docker.services.at(-1);
  };
  docker.replicas = (name) =>
    JSON.parse(docker.services.find((service) => service.name === name).spec).Mode.Replicated.Replicas;
  const find = (key) =>
    docker.services.find(({ name }) => name === key) ?? docker.services.find(({ id }) => id.startsWith(key));
  const shown = ({ id, index, spec, update }) =>
    `{"ID":"${id}","Version":{"Index":${index}},"Spec":${spec},"UpdateStatus":${JSON.stringify(update ?? null)}}`;
  const refusal = (status, message) => [status, JSON.stringify({ message })];

  function answer(url, body) {
    if (url.pathname === "/version")
      return [200, JSON.stringify({ ApiVersion: docker.version, MinAPIVersion: docker.minimum })];
    const [, version, kind, key, action] = url.pathname.split("/");
    if (minorOf(version) < minorOf(docker.minimum) || minorOf(version) > minorOf(docker.version))
      return refusal(400, `client version ${version} is too old`);
    if (kind === "version") return answer(new URL("/version", url));
    if (kind === "info") return [200, JSON.stringify({ SystemTime: new Date().toISOString(), ...docker.info })];
    if (docker.isWorker)
      return refusal(
        503,
        "This node is not a swarm manager. Worker nodes can't be used to view or modify cluster state.",
      );
    if (kind === "nodes") return [200, JSON.stringify(docker.nodes ?? [])];
    if (kind === "tasks") {
      const running = { DesiredState: "running", Status: { State: "running" } };
      const tasks = JSON.parse(url.searchParams.get("filters"))
        .service.map(find)
        .flatMap(({ id, name, tasks = Array(docker.replicas(name)).fill(running) }) =>
          tasks.map((task) => ({ ServiceID: id, ...task })),
        );
      return [200, JSON.stringify(tasks)];
    }
    if (!key) return [200, `[${docker.services.map(shown)}]`];
    const service = find(key);
    if (!service) return refusal(404, `service ${key} not found`);
    if (!action) return [200, shown(service)];
    docker.beforeUpdate?.(service);
    if (url.searchParams.get("version") !== `${service.index}`)
      return refusal(500, "rpc error: code = Unknown desc = update out of sequence");
    Object.assign(service, { spec: body, index: service.index + 1 });
    docker.afterUpdate?.(service);
    return [200, '{"Warnings":null}'];
  }

  const server = createServer(async (request, response) => {
    docker.requests.push(`${request.method} ${request.url}`);
    const [status, body] = answer(new URL(request.url, "http://docker"), await text(request));
    response.writeHead(status, { "content-type": "application/json" }).end(body);
  });
  await once(server.listen(docker.socket), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return docker;
}

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { scratch } from "../../support/files.js";

const minorOf = (version) => Number(version.split(".")[1]);

/** A file of the recordings of a real engine. */
export const recordedText = (file) =>
  readFileSync(new URL(`../../fixtures/docker-26.1.5/${file}`, import.meta.url), "utf8");
export const recorded = (name) => JSON.parse(recordedText(`${name}.json`));

/**
 * A stand-in for a Swarm manager's API on a socket of its own, which docker.test.js holds to the recordings. Specs are
 * kept as text, as the engine sends them. A service without `tasks` has all its replicas running.
 */
export async function fakeDocker(state = {}) {
  const docker = {
    socket: join(scratch(), "docker.sock"),
    version: "1.45",
    minimum: "1.24",
    services: [],
    requests: [],
    ...state,
  };
  docker.add = (name, { replicas = 1, labels = {}, spec } = {}) => {
    const plain = JSON.stringify({ Name: name, Labels: labels, Mode: { Replicated: { Replicas: replicas } } });
    docker.services.push({ id: `abc${docker.services.length}xyz`, name, index: 41, spec: spec ?? plain });
    return docker.services.at(-1);
  };
  /** Takes in a recorded service, with those of the recorded tasks that are its own. */
  docker.load = ({ ID, Version, Spec, PreviousSpec, UpdateStatus }, tasks) =>
    Object.assign(docker.add(Spec.Name, { spec: JSON.stringify(Spec) }), {
      id: ID,
      index: Version.Index,
      previous: JSON.stringify(PreviousSpec),
      update: UpdateStatus,
      tasks: tasks?.filter(({ ServiceID }) => ServiceID === ID),
    });
  docker.replicas = (name) =>
    JSON.parse(docker.services.find((service) => service.name === name).spec).Mode.Replicated.Replicas;
  const find = (key) =>
    docker.services.find(({ name }) => name === key) ?? docker.services.find(({ id }) => id.startsWith(key));
  const field = (key, json) => (json ? `,"${key}":${json}` : "");
  const shown = ({ id, index, spec, previous, update }) =>
    `{"ID":"${id}","Version":{"Index":${index}},"Spec":${spec}${field("PreviousSpec", previous)}${field("UpdateStatus", JSON.stringify(update))}}`;
  const refusal = (status, message) => [status, JSON.stringify({ message })];

  function listTasks({ service: keys, "desired-state": desired }) {
    const missing = keys?.find((key) => !find(key));
    if (missing) return refusal(404, `service ${missing} not found`);
    const running = { DesiredState: "running", Status: { State: "running" } };
    const tasks = (keys?.map(find) ?? docker.services)
      .flatMap(({ id, name, tasks = Array(docker.replicas(name)).fill(running) }) =>
        tasks.map((task) => ({ ServiceID: id, ...task })),
      )
      .filter(({ DesiredState }) => desired?.includes(DesiredState) ?? true);
    return [200, JSON.stringify(tasks)];
  }

  function listServices({ name: prefixes = [""] }) {
    const listed = docker.services.filter(({ name }) => prefixes.some((prefix) => name.startsWith(prefix)));
    const reply = [200, `[${listed.map(shown)}]`];
    docker.afterList?.();
    return reply;
  }

  function answer(url, body) {
    if (url.pathname === "/version")
      return [200, JSON.stringify({ ApiVersion: docker.version, MinAPIVersion: docker.minimum })];
    const [, prefix, kind, key, action] = url.pathname.split("/");
    const version = prefix.slice(1);
    if (minorOf(version) > minorOf(docker.version))
      return refusal(400, `client version ${version} is too new. Maximum supported API version is ${docker.version}`);
    if (minorOf(version) < minorOf(docker.minimum)) return refusal(400, `client version ${version} is too old`);
    if (kind === "version") return answer(new URL("/version", url));
    if (kind === "info") return [200, JSON.stringify({ SystemTime: new Date().toISOString(), ...docker.info })];
    if (docker.isWorker)
      return refusal(
        503,
        "This node is not a swarm manager. Worker nodes can't be used to view or modify cluster state.",
      );
    if (kind === "nodes") return [200, JSON.stringify(docker.nodes ?? [])];
    if (kind === "tasks") return listTasks(JSON.parse(url.searchParams.get("filters") ?? "{}"));
    if (!key) return listServices(JSON.parse(url.searchParams.get("filters") ?? "{}"));
    const service = find(key);
    if (!service) return refusal(404, `service ${key} not found`);
    if (!action) return [200, shown(service)];
    docker.beforeUpdate?.(service);
    if (url.searchParams.get("version") !== `${service.index}`)
      return refusal(500, "rpc error: code = Unknown desc = update out of sequence");
    // Whatever a write changes, it replaces the spec to roll back to and clears the state of a rollout.
    Object.assign(service, { spec: body, previous: service.spec, update: undefined, index: service.index + 1 });
    docker.afterUpdate?.(service);
    return [200, '{"Warnings":null}'];
  }

  const server = createServer(async (request, response) => {
    docker.requests.push(`${request.method} ${request.url}`);
    const [status, body] = answer(new URL(request.url, "http://docker"), await text(request));
    response.writeHead(status, { "content-type": "application/json", "api-version": docker.version }).end(body);
  });
  await once(server.listen(docker.socket), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return docker;
}

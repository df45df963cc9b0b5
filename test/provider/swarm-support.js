// A Swarm manager that runs no container: each running task is an HTTP server on a loopback address of its own, and
// the test says what becomes of tasks. Services and tasks are recorded ones with other values filled in.
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { DEFAULT_LIMITS } from "../../src/provider/router/router.ts";
import { startSwarmProvider } from "../../src/provider/swarm/platform.ts";
import { serve } from "../../src/util/http-server.ts";
import { recorded, recordedText } from "../adapters/platforms/docker.js";
import { PASSWORD } from "../adapters/platforms/support.js";
import { scratch } from "../support/files.js";
import { LOOPBACK, server } from "../support/servers.js";

const [TASK] = recorded("tasks-after-first-scale");
const [ATTACHMENT] = TASK.NetworksAttachments;
export const NETWORK = ATTACHMENT.Network.ID;
const refusal = (status, message) => [status, { message }];

export async function standInSwarm() {
  // Holding the port on 127.0.0.1 keeps other tests off it.
  const port = Number(new URL((await server(() => {})).url).port);
  const swarm = {
    socket: join(scratch(), "docker.sock"),
    port,
    services: [],
    tasks: [],
    nodes: [],
    secrets: [],
    writes: [],
    digests: {},
  };
  let index = 1000;
  let hosts = 1;
  function identity() {
    const now = new Date().toISOString();
    return { ID: `id${++index}`, Version: { Index: index }, CreatedAt: now, UpdatedAt: now };
  }

  swarm.service = (name) => swarm.services.find(({ Spec }) => Spec.Name === name);
  swarm.trials = () => swarm.services.filter(({ Spec }) => Spec.Labels["com.openfaas.trial"]);
  swarm.addTask = (service, Status, DesiredState = "running") => {
    const NetworksAttachments = [{ ...ATTACHMENT, Addresses: [`127.0.0.${++hosts}/24`] }];
    const Spec = structuredClone(service.Spec.TaskTemplate);
    swarm.tasks.push({
      ...TASK,
      ...identity(),
      ServiceID: service.ID,
      Spec,
      Status,
      DesiredState,
      NetworksAttachments,
    });
    return swarm.tasks.at(-1);
  };
  /** A task of the service's present version, which answers with its id. */
  swarm.run = async (service) => {
    const task = swarm.addTask(service, { State: "starting" });
    const replica = await serve({ host: `127.0.0.${hosts}`, port }, (_, response) => response.end(task.ID));
    onTestFinished(() => replica.close());
    task.Status = { State: "running" };
    return task;
  };

  function update(service, query, Spec) {
    if (swarm.conflicts-- > 0) service.Version = identity().Version;
    if (query.get("version") !== `${service.Version.Index}`) return [500, recorded("update-conflict")];
    const isRollback = query.get("rollback") === "previous";
    Object.assign(service, {
      Version: identity().Version,
      UpdatedAt: new Date().toISOString(),
      Spec: isRollback ? service.PreviousSpec : Spec,
      PreviousSpec: service.Spec,
      UpdateStatus: isRollback ? { State: "rollback_started", Message: "manually requested rollback" } : undefined,
    });
    return [200, recorded("update-ok")];
  }

  function remove(kind, id) {
    const users = swarm.services.filter(({ Spec }) => JSON.stringify(Spec).includes(`"SecretID":"${id}"`));
    if (users.length > 0)
      return refusal(400, `rpc error: code = InvalidArgument desc = secret is in use by ${users[0].Spec.Name}`);
    swarm[kind] = swarm[kind].filter(({ ID }) => ID !== id);
    return [kind === "secrets" ? 204 : 200, ""];
  }

  function answer(method, { pathname, searchParams }, body) {
    if (pathname === "/version") return [200, recordedText("version.json")];
    const [, , kind, key, action] = pathname.split("/").map(decodeURIComponent);
    const filters = JSON.parse(searchParams.get("filters") ?? "{}");
    if (kind === "distribution")
      return swarm.digests[key]
        ? [200, { Descriptor: { digest: swarm.digests[key] } }]
        : refusal(500, "connection refused");
    if (kind === "networks")
      return [
        200,
        [
          { Id: "stale", Name: "old", IPAM: { Config: [{ Subnet: "0.0.0.0/30" }] } },
          { Id: NETWORK, Name: "functions", IPAM: { Config: [{ Subnet: "127.0.0.0/24" }] } },
        ],
      ];
    if (kind === "tasks") {
      const isWanted = (task) =>
        filters.service.includes(task.ServiceID) && (filters["desired-state"]?.includes(task.DesiredState) ?? true);
      return [200, swarm.tasks.filter(isWanted)];
    }
    if (!key) return [200, swarm[kind]];
    if (method === "DELETE") return remove(kind, key);
    if (key === "create") {
      if (swarm[kind].some(({ Spec }) => Spec.Name === body.Name))
        return refusal(409, "rpc error: code = AlreadyExists desc = name conflicts with an existing object");
      swarm[kind].push({ ...identity(), Spec: body });
      return [201, { ID: swarm[kind].at(-1).ID }];
    }
    if (action === "logs") return [200, swarm.log];
    return update(
      swarm.services.find(({ ID }) => ID === key),
      searchParams,
      body,
    );
  }

  const engine = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = JSON.parse((await text(request)) || "null");
    if (swarm.isDown) return response.destroy();
    if (method !== "GET") swarm.writes.push({ method, url, body, login: headers["x-registry-auth"] });
    const [status, reply] = answer(method, new URL(url, "http://docker"), body);
    response.writeHead(status).end(typeof reply === "string" || Buffer.isBuffer(reply) ? reply : JSON.stringify(reply));
  });
  await once(engine.listen(swarm.socket), "listening");
  onTestFinished(() => engine.close().closeAllConnections());
  return swarm;
}

export async function providerOn(swarm) {
  const provider = await startSwarmProvider({
    address: LOOPBACK,
    credentials: { user: "admin", password: PASSWORD },
    socket: swarm.socket,
    replicaPort: swarm.port,
    limits: DEFAULT_LIMITS,
    log: { info: () => {}, warn: () => {} },
  });
  onTestFinished(() => provider.close());
  const headers = { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}` };
  const manage = (method, path, body) =>
    fetch(`${provider.url}/system/${path}`, { method, headers, body: JSON.stringify(body) });
  const accepted = async (...request) => {
    const reply = await manage(...request);
    expect([reply.status, await reply.text()]).toEqual([202, ""]);
  };
  const status = async (name = "f") => (await manage("GET", `function/${name}`)).json();
  return {
    provider,
    manage,
    accepted,
    status,
    update: async () => (await status()).fuzzyscale.update,
    scale: (replicas, name = "f") => accepted("POST", `scale-function/${name}`, { replicas }),
    call: async (name = "f") => (await fetch(`${provider.url}/function/${name}`)).text(),
  };
}

/** A provider with the function "f" at one ready replica. */
export async function withFunction(more = {}) {
  const swarm = await standInSwarm();
  const client = await providerOn(swarm);
  await client.accepted("POST", "functions", { service: "f", image: "f:1", ...more });
  const service = swarm.service("f");
  const task = await swarm.run(service);
  expect(await client.call()).toBe(task.ID);
  return { ...client, swarm, service, task };
}

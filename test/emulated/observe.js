// What the cluster looks like, by the engine's account and by the product's.
import assert from "node:assert/strict";
import { eventually } from "./wait.js";

export const TRAFFIC_FUNCTIONS = ["calc", "decision", "fuzzy", "gatherer", "metrics"];

const lines = (text) => text.split("\n").filter(Boolean);

/** The Swarm services with these names, or all of them. */
export async function services({ manager }, ...names) {
  const wanted = names.length > 0 ? names : lines(await manager.docker("service", "ls", "--quiet"));
  return JSON.parse(await manager.docker("service", "inspect", ...wanted));
}

export async function replicaCount(testbed, name) {
  const [service] = await services(testbed, name);
  return service.Spec.Mode.Replicated.Replicas;
}

/** The short ids of the containers that run on `guest`: all of them, or those of one service. */
export async function containers(guest, service) {
  const filter = service ? ["--filter", `label=com.docker.swarm.service.name=${service}`] : [];
  return lines(await guest.docker("ps", "--quiet", ...filter)).sort();
}

/** Such as `["manager Ready", "worker-1 Down"]`. */
export async function nodes({ manager }) {
  return lines(await manager.docker("node", "ls", "--format", "{{.Hostname}} {{.Status}}")).sort();
}

/** The output of a command that takes `--cluster` and `--json`. */
export async function report(testbed, ...args) {
  return JSON.parse((await testbed.fuzzyscale([...args, "--cluster", "cluster.yml", "--json"])).stdout);
}

export async function password(testbed, login) {
  return (await testbed.fuzzyscale(["cluster", "credentials", login])).stdout;
}

/** Returns a function that makes a request under /system/ through the gateway, as faas-cli does. */
export async function gatewayApi(testbed) {
  const headers = { authorization: `Basic ${btoa(`admin:${await password(testbed, "gateway")}`)}` };
  return async (method, path, body) => {
    const url = `http://${testbed.manager.address}:8080/system/${path}`;
    const response = await fetch(url, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(90_000),
    });
    assert(response.ok, `${method} ${path}: ${response.status}`);
    return response;
  };
}

/** Returns a function that reads a function's status. */
export async function statusReader(testbed) {
  const api = await gatewayApi(testbed);
  return async (name) => (await api("GET", `function/${name}`)).json();
}

/** Both nodes are in the swarm, the stack has all its replicas, and each traffic function answers through the gateway. */
export async function assertServing(testbed) {
  const { manager } = testbed;
  assert.deepEqual(await nodes(testbed), ["manager Ready", "worker-1 Ready"]);
  const stack = lines(await manager.docker("stack", "services", "--format", "{{.Name}} {{.Replicas}}", "fuzzyscale"));
  assert(stack.includes("fuzzyscale_agent 2/2"), `${stack}`);
  for (const service of stack) assert.match(service, / ([1-9])\/\1$/);
  for (const name of TRAFFIC_FUNCTIONS) {
    const url = `http://${manager.address}:8080/function/${name}/_/health`;
    const response = await fetch(url, { signal: AbortSignal.timeout(90_000) });
    assert.equal(response.status, 200, `${name}: ${response.status} ${await response.text()}`);
  }
}

export function untilServing(testbed) {
  return eventually("the stack and its functions", () => assertServing(testbed), { minutes: 20 });
}

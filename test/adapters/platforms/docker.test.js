// Holds the stand-in engine to the replies of a real one. It may leave fields out, but never invent or change one.
import { expect, test } from "vitest";
import { exchange } from "../../../src/util/http-client.ts";
import { swarmNode } from "../../field/adapters-support.js";
import { fakeDocker, recorded, recordedText } from "./docker.js";
import { soon } from "./support.js";

const TOO_LARGE = recorded("service-toolarge");
const filters = (value) => ({ filters: JSON.stringify(value) });
const update = ({ ID }, version, body) => ({
  method: "POST",
  path: `/v1.45/services/${ID}/update`,
  query: { version: `${version}` },
  body,
});

async function ask({ socket }, request) {
  const { status, text } = await exchange("Docker", { url: "http://docker", socket }, { ...request, signal: soon() });
  return { status, body: JSON.parse(text) };
}

/** Every leaf's path and type. */
function shapeOf(value, path = "") {
  if (typeof value !== "object" || value === null) return [`${path}: ${value === null ? "null" : typeof value}`];
  return Object.entries(value).flatMap(([key, inner]) => shapeOf(inner, `${path}.${Array.isArray(value) ? "" : key}`));
}

const SERVICE = ["ID", "Version", "Spec", "PreviousSpec", "UpdateStatus"];
const only = (keys, value) =>
  Array.isArray(value)
    ? value.map((one) => only(keys, one))
    : Object.fromEntries(Object.entries(value).filter(([key]) => keys.includes(key)));

test.for([
  ["version", { path: "/version" }, ["ApiVersion", "MinAPIVersion"]],
  ["version-too-new", { path: "/v1.99/services" }],
  ["nodes", { path: "/v1.45/nodes" }],
  ["service-toolarge", { path: "/v1.45/services/toolarge" }, SERVICE],
  ["service-agent-global", { path: "/v1.45/services/fuzzyscale_agent" }, SERVICE],
  ["service-missing", { path: "/v1.45/services/nosuch" }],
  ["tasks-pending", { path: "/v1.45/tasks", query: filters({ service: ["toolarge"], "desired-state": ["running"] }) }],
  ["update-ok", update(TOO_LARGE, TOO_LARGE.Version.Index, recorded("update-request"))],
  ["update-conflict", update(TOO_LARGE, TOO_LARGE.Version.Index - 1, recorded("update-request"))],
])("the stand-in gives the recorded reply %s", async ([name, request, keys]) => {
  const docker = await fakeDocker({ nodes: recorded("nodes") });
  docker.load(recorded("service-agent-global"), []);
  docker.load(TOO_LARGE, recorded("tasks-pending"));
  expect(await ask(docker, request)).toEqual({
    status: Number(recordedText(`${name}.headers.txt`).split(" ")[1]),
    body: keys ? only(keys, recorded(name)) : recorded(name),
  });
});

test("it lists the recorded services, and their tasks with the history unless that is filtered out", async () => {
  const [docker, services, tasks] = [await fakeDocker(), recorded("services"), recorded("tasks")];
  for (const service of services) docker.load(service, tasks);
  expect((await ask(docker, { path: "/v1.45/services" })).body).toEqual(only(SERVICE, services));
  const listed = async (query) =>
    (await ask(docker, { path: "/v1.45/tasks", query })).body.sort((a, b) => (a.ID < b.ID ? -1 : 1));
  const wanted = tasks.filter(({ DesiredState }) => DesiredState === "running");
  expect(wanted.length).toBeLessThan(tasks.length);
  expect(await listed()).toEqual(tasks);
  expect(await listed(filters({ "desired-state": ["running"] }))).toEqual(wanted);
});

test("a write makes the spec before it the previous one, as the recorded scaling did", async () => {
  const [docker, after] = [await fakeDocker(), recorded("service-gatherer-after-first-scale")];
  docker.load({ ID: after.ID, Version: { Index: 1 }, Spec: after.PreviousSpec });
  await ask(docker, update(after, 1, after.Spec));
  const { body } = await ask(docker, { path: "/v1.45/services/gatherer" });
  expect(body).toMatchObject(only(["Spec", "PreviousSpec"], after));
  expect(body.Version.Index).toBeGreaterThan(1);
});

test.for(["services", "tasks", "nodes"])(
  "the %s that it makes up have only fields that real ones have",
  async (kind) => {
    const docker = await fakeDocker({ nodes: [swarmNode("a")] });
    docker.add("web");
    const made = shapeOf((await ask(docker, { path: `/v1.45/${kind}` })).body);
    expect(made.length).toBeGreaterThan(2);
    const real = shapeOf(recorded(kind));
    expect(made.filter((leaf) => !real.includes(leaf))).toEqual([]);
  },
);

import { describe, expect, test } from "vitest";
import { recorded } from "../adapters/platforms/docker.js";
import { clientOf, soon } from "../adapters/platforms/support.js";
import { NETWORK, providerOn, standInSwarm, withFunction } from "./swarm-support.js";

// Its replicas listen on loopback addresses beyond 127.0.0.1.
describe.runIf(process.platform === "linux")("on a stand-in Swarm", () => {
  const imageOf = ({ Spec }) => Spec.TaskTemplate.ContainerSpec.Image;
  const countOf = ({ Spec }) => Spec.Mode.Replicated.Replicas;

  test("the daemon's client learns from the provider which node is lost, and where a function may not run", async () => {
    const { swarm, provider } = await withFunction({ constraints: ["node.role == worker"] });
    swarm.nodes = recorded("nodes-worker-lost");
    const client = clientOf(provider.url);
    await client.status("f", soon());
    expect(await client.nodes(soon())).toMatchObject([
      { name: "manager", state: "ready", excludes: ["f"] },
      { name: "worker-1", state: "lost", excludes: [] },
    ]);
  });

  test("a deployment becomes a service that restarts without limit, and its status gives it back", async () => {
    const swarm = await standInSwarm();
    swarm.digests["127.0.0.1:5000/f:1"] = "sha256:abc";
    const { accepted, status } = await providerOn(swarm);
    await accepted("POST", "secrets", { name: "key", value: "hush" });
    const stated = {
      image: "127.0.0.1:5000/f:1",
      envProcess: "cat",
      envVars: { text: "a={{.Node.ID}}" },
      labels: { "com.openfaas.scale.min": "2" },
      annotations: { topic: "cars" },
      secrets: ["key"],
      constraints: ["node.role == worker"],
      limits: { memory: "128Mi", cpu: "500m" },
      readOnlyRootFilesystem: true,
    };
    await accepted("POST", "functions", { service: "f", ...stated, registryAuth: btoa("me:a:??>>") });
    const { Spec } = swarm.service("f");
    expect(Spec).toMatchObject({
      Mode: { Replicated: { Replicas: 2 } },
      UpdateConfig: { Order: "start-first", FailureAction: "rollback" },
    });
    expect(Spec.TaskTemplate).toMatchObject({
      ContainerSpec: {
        Image: "127.0.0.1:5000/f:1@sha256:abc",
        Env: ['text=a={{"{{"}}.Node.ID}}', "fprocess=cat"],
        Secrets: [{ SecretName: "key", File: { Name: "/var/openfaas/secrets/key" } }],
        Mounts: [{ Type: "tmpfs", Target: "/tmp" }],
        StopGracePeriod: 65e9,
      },
      Resources: { Limits: { MemoryBytes: 2 ** 27, NanoCPUs: 5e8 } },
      RestartPolicy: { Condition: "any", MaxAttempts: 0 },
      Networks: [{ Target: NETWORK }],
    });
    const { login } = swarm.writes.at(-1);
    expect(login).toMatch(/^([\w=-]{4})+$/);
    expect(JSON.parse(Buffer.from(login, "base64url"))).toEqual({ username: "me", password: "a:??>>" });
    expect(await status()).toMatchObject({ ...stated, replicas: 2, availableReplicas: 0 });
  });

  test("faas-swarm's functions are adopted with no write, and scaling changes only the count", async () => {
    const swarm = await standInSwarm();
    swarm.services = recorded("services");
    const calc = recorded("service-calc-never-scaled");
    swarm.services = [...swarm.services.filter(({ Spec }) => Spec.Name !== "calc"), structuredClone(calc)];
    const task = await swarm.run(swarm.service("calc"));
    const { status, call, scale, manage } = await providerOn(swarm);
    expect(await status("calc")).toMatchObject({ replicas: 1, availableReplicas: 1 });
    expect(await call("calc")).toBe(task.ID);
    await scale(1, "calc");
    expect(swarm.writes).toEqual([]);
    swarm.conflicts = 1;
    await scale(5, "calc");
    await expect
      .poll(() => swarm.service("calc").Spec)
      .toEqual({ ...calc.Spec, Mode: { Replicated: { Replicas: 5 } } });

    const name = "fuzzyscale_gateway";
    expect(swarm.service(name)).toBeDefined();
    expect((await manage("POST", `scale-function/${name}`, { replicas: 0 })).status).toBe(404);
    expect((await manage("DELETE", "functions", { functionName: name })).status).toBe(404);
    expect((await manage("GET", `logs?name=${name}`)).status).toBe(404);
    expect(await call(name)).toContain("there is no function");
  });

  test("an adopted function that has used up its restarts gets unlimited ones", async () => {
    const swarm = await standInSwarm();
    swarm.services = [recorded("service-calc-never-scaled")];
    await providerOn(swarm);
    const attempts = () => swarm.service("calc").Spec.TaskTemplate.RestartPolicy.MaxAttempts;
    expect(attempts()).toBe(5);
    await expect.poll(attempts, { timeout: 30_000 }).toBe(0);
    // One more crash must not bring the limit back.
    expect(swarm.service("calc").Spec.UpdateConfig).toMatchObject({ Order: "start-first", FailureAction: "continue" });
  });

  test("a new task gets calls, and one that Swarm is about to stop gets none", async () => {
    const { swarm, service, task, call, status, scale } = await withFunction();
    await scale(2);
    const second = await swarm.run(service);
    await expect.poll(call).toBe(second.ID);
    task.DesiredState = "remove";
    await expect.poll(async () => (await status()).availableReplicas).toBe(1);
    expect([await call(), await call()]).toEqual([second.ID, second.ID]);
  });

  test("a call to a function at zero scales it up, and is held", async () => {
    const { swarm, service, task, call, scale } = await withFunction();
    task.DesiredState = "remove";
    await scale(0);
    const held = call();
    await expect.poll(() => countOf(service)).toBe(1);
    const { ID } = await swarm.run(service);
    expect(await held).toBe(ID);
  });

  test("an update that fails its trial never touches the function, which scales meanwhile", async () => {
    const { swarm, service, task, accepted, update, scale, call } = await withFunction();
    await accepted("PUT", "functions", { service: "f", image: "f:bad" });
    expect(await update()).toMatchObject({ state: "trying" });
    await scale(3);
    for (const _ of [1, 2]) swarm.addTask(swarm.trials()[0], { State: "rejected", Err: "No such image" }, "shutdown");
    await expect.poll(update).toEqual({ state: "failed", message: expect.stringContaining("No such image") });
    expect([imageOf(service), countOf(service), await call(), swarm.trials()]).toEqual(["f:1", 3, task.ID, []]);
  });

  test("a rollout keeps the count and what was added by hand; the trial serves meanwhile, and scaling waits", async () => {
    const { swarm, service, task, accepted, update, scale, status, call } = await withFunction();
    const Mounts = [{ Type: "bind", Source: "/data", Target: "/data" }];
    service.Spec.TaskTemplate.ContainerSpec.Mounts = Mounts;
    await scale(2);
    await accepted("PUT", "functions", { service: "f", image: "f:2", registryAuth: btoa("me:pw") });
    const trial = await swarm.run(swarm.trials()[0]);
    while (imageOf(service) === "f:1") if ((await call()) === trial.ID) expect(imageOf(service)).toBe("f:2");
    expect([countOf(service), service.Spec.TaskTemplate.ContainerSpec.Mounts]).toEqual([2, Mounts]);
    expect(swarm.writes.at(-1).login).toBeDefined();

    service.UpdateStatus = { State: "updating" };
    task.DesiredState = "shutdown";
    await scale(4);
    expect([await call(), (await status()).replicas, countOf(service)]).toEqual([trial.ID, 4, 2]);
    const fresh = await swarm.run(service);
    service.UpdateStatus = { State: "completed" };
    await expect.poll(() => [countOf(service), swarm.trials()]).toEqual([4, []]);
    await expect.poll(update).toBeNull();
    expect([await call(), await call()]).toEqual([fresh.ID, fresh.ID]);
  });

  test("a provider that restarts goes on with a trial; Swarm's rollback stands, whatever count was wanted", async () => {
    const first = await withFunction();
    const { swarm, service, task } = first;
    await first.accepted("PUT", "functions", { service: "f", image: "f:2" });
    await first.provider.close();
    await swarm.run(swarm.trials()[0]);
    const { scale, update, call } = await providerOn(swarm);
    await expect.poll(() => imageOf(service)).toBe("f:2");
    await scale(3);
    expect(service.PreviousSpec.TaskTemplate.ContainerSpec.Image).toBe("f:1");
    const UpdateStatus = { State: "rollback_completed", Message: "rollback completed" };
    Object.assign(service, { Spec: service.PreviousSpec, PreviousSpec: undefined, UpdateStatus });
    await expect.poll(() => [imageOf(service), countOf(service), swarm.trials()]).toEqual(["f:1", 3, []]);
    expect([(await update()).state, await call()]).toEqual(["failed", task.ID]);
  });

  test("an updated secret reaches its functions, and its old value is then removed", async () => {
    const swarm = await standInSwarm();
    swarm.secrets.push({ ID: "theirs", Version: { Index: 1 }, Spec: { Name: "basic-auth-password", Labels: {} } });
    const { accepted, manage } = await providerOn(swarm);
    await accepted("POST", "secrets", { name: "key", value: "old" });
    await accepted("POST", "functions", { service: "f", image: "f:1", secrets: ["key"] });
    await accepted("PUT", "secrets", { name: "key", value: "new" });
    expect(await (await manage("GET", "secrets")).json()).toEqual([{ name: "key" }]);
    await swarm.run(swarm.trials()[0]);
    await expect.poll(() => swarm.secrets.slice(1).map(({ Spec }) => atob(Spec.Data))).toEqual(["new"]);
    expect(swarm.service("f").Spec.TaskTemplate.ContainerSpec.Secrets).toMatchObject([
      { SecretID: swarm.secrets[1].ID, File: { Name: "/var/openfaas/secrets/key" } },
    ]);
    expect(await (await manage("DELETE", "secrets", { name: "key" })).text()).toBe("secret is in use by f\n");
    expect((await manage("DELETE", "secrets", { name: "basic-auth-password" })).status).toBe(404);
  });

  test("only an unknown function is a 404, since faas-cli then creates it; a refusal writes nothing", async () => {
    const { swarm, manage } = await withFunction();
    swarm.writes = [];
    for (const [more, status, cause] of [
      [{ service: "g" }, 404, "no function"],
      [{ secrets: ["none"] }, 400, 'no secret "none"'],
      [{ limits: { memory: "128" } }, 400, "limits.memory"],
      [{ registryAuth: "x" }, 400, "registryAuth"],
    ]) {
      const reply = await manage("PUT", "functions", { service: "f", image: "f:2", ...more });
      expect([reply.status, await reply.text()]).toEqual([status, expect.stringContaining(cause)]);
    }
    expect(swarm.writes).toEqual([]);
  });

  test("a huge number in any service's spec stops no reading, and goes back as it came", async () => {
    const { swarm, service, scale, status } = await withFunction({ limits: { memory: "1000t" } });
    const { ContainerSpec, Resources, RestartPolicy } = service.Spec.TaskTemplate;
    ContainerSpec.StopGracePeriod = Resources.Reservations.MemoryBytes = RestartPolicy.MaxAttempts = 2 ** 62;
    const template = structuredClone(service.Spec.TaskTemplate);
    await scale(2);
    expect(swarm.service("f").Spec.TaskTemplate).toEqual(template);
    expect(await status()).toMatchObject({ replicas: 2, limits: { memory: "1048576000Mi" } });
  });

  test("a function joins the network that it names besides the provider's, and none twice", async () => {
    const swarm = await standInSwarm();
    const { accepted } = await providerOn(swarm);
    for (const [network, more] of [
      ["database", ["database"]],
      ["functions", []],
      [NETWORK, []],
    ]) {
      await accepted("POST", "functions", { service: network, image: "f:1", network });
      expect(swarm.service(network).Spec.TaskTemplate.Networks.map(({ Target }) => Target)).toEqual([NETWORK, ...more]);
    }
  });

  test("a removed function takes its trial with it", async () => {
    const { swarm, accepted, call } = await withFunction();
    for (const image of ["f:2", "f:3"]) await accepted("PUT", "functions", { service: "f", image });
    expect(swarm.trials().map(imageOf)).toEqual(["f:3"]);
    await accepted("DELETE", "functions", { functionName: "f" });
    expect([swarm.services, await call()]).toEqual([[], expect.stringContaining("there is no function")]);
  });

  test("while the engine is down calls go on, and the status says that it is unknown", async () => {
    const { swarm, task, manage, call } = await withFunction();
    const answer = async () => (await manage("GET", "function/f")).status;
    swarm.isDown = true;
    await expect.poll(answer).toBe(503);
    expect((await manage("POST", "scale-function/f", { replicas: 2 })).status).toBe(503);
    expect(await call()).toBe(task.ID);
    swarm.isDown = false;
    await expect.poll(answer).toBe(200);
  });

  test("a service's log comes as OpenFaaS's lines", async () => {
    const { swarm, manage } = await withFunction();
    const timestamp = "2026-12-29T07:42:32.842689077Z";
    const details = "com.docker.swarm.node.id=n1,com.docker.swarm.service.id=s1,com.docker.swarm.task.id=t1";
    const texts = ["héllo  wörld", "", "x".repeat(100_000)];
    swarm.log = Buffer.concat(
      texts.flatMap((text) => {
        const [header, line] = [Buffer.alloc(8, 1), Buffer.from(`${timestamp} ${details} ${text}\n`)];
        header.writeUInt32BE(line.length, 4);
        return [header, line];
      }),
    );
    const lines = (await (await manage("GET", "logs?name=f&tail=-1")).text()).trim().split("\n");
    expect(lines.map((line) => JSON.parse(line))).toEqual(
      texts.map((text) => ({ name: "f", instance: "t1", timestamp, text })),
    );
  });
});

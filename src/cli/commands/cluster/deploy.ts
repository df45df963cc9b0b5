import type { Command } from "commander";
import { ensureDeployed } from "../../../adapters/platforms/openfaas/deploy.ts";
import type { FunctionSpec } from "../../../adapters/platforms/openfaas/function.ts";
import { Gateway } from "../../../adapters/platforms/openfaas/gateway.ts";
import { readStack } from "../../../adapters/platforms/openfaas/stack.ts";
import { type Cluster, loadCluster } from "../../../setup/cluster/cluster-file.ts";
import {
  type BuildSpec,
  buildAndPush,
  encodeLogin,
  platformsOf,
  readBuildSpecs,
} from "../../../setup/cluster/function-image.ts";
import { Remote, withManager } from "../../../setup/cluster/remote.ts";
import { awaitFunction } from "../../../setup/cluster/rollout.ts";
import { containerOf, type Login, readLogins, secretInEnv, stackServices } from "../../../setup/cluster/stack.ts";
import { openTunnel, portOf } from "../../../setup/cluster/tunnel.ts";
import { withDeadline } from "../../../util/async.ts";
import { Failure, InputError } from "../../../util/errors.ts";
import { examples, note } from "../../output.ts";

const DEPLOY_SECONDS = 90;

/** Goes through SSH, because the gateway's published port has no TLS to hide the password. */
async function deployAll(manager: Remote, { user, password }: Login, specs: readonly FunctionSpec[]): Promise<void> {
  const tunnel = await openTunnel(manager, portOf(manager, "gateway", 8080), note);
  try {
    const gateway = new Gateway({ url: tunnel.url, user, password: secretInEnv(password) });
    const accepted = [];
    for (const spec of specs) {
      const outcome = await withDeadline(DEPLOY_SECONDS, undefined, (signal) => ensureDeployed(gateway, spec, signal));
      accepted.push({ ...spec, outcome });
    }
    // They start side by side, and one that fails does not hide how the others fared.
    const failures: string[] = [];
    for (const { service, image, outcome } of accepted) {
      try {
        await awaitFunction({ manager, gateway, gatewayUrl: tunnel.url }, service, note);
        process.stdout.write(`${service}: ${outcome}, ${image}\n`);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        failures.push(error.message);
      }
    }
    if (failures.length > 0) throw new Failure(failures.join("\n"));
  } finally {
    tunnel.close();
  }
}

/** Swarm keeps `registryAuth` with the service, and hands it to each node that is to run a replica. */
interface Source {
  readonly image: string;
  readonly registryAuth: string;
}

/** Where the nodes find each function that is built, by its name. */
async function buildAll(
  cluster: Cluster,
  manager: Remote,
  logins: readonly Login[],
  buildSpecs: readonly BuildSpec[],
): Promise<Map<string, Source>> {
  const sources = new Map<string, Source>();
  if (buildSpecs.length === 0) return sources;
  const login = logins.find(({ service }) => service === "registry");
  if (!login) throw new Failure(`${manager.name} has no login for the registry; run \`fuzzyscale cluster up\``);
  await containerOf(manager, "registry");
  const nodes = cluster.nodes.map((node) => (node.role === "manager" ? manager : new Remote(cluster, node)));
  const destination = { manager, login, platforms: await platformsOf(nodes) };
  for (const spec of buildSpecs) {
    sources.set(spec.name, {
      image: await buildAndPush(spec, destination, note),
      registryAuth: encodeLogin(login),
    });
  }
  return sources;
}

async function run(stackFile: string, { file }: { file: string }): Promise<void> {
  const cluster = loadCluster(file);
  const specs = readStack(stackFile, process.env);
  const buildSpecs = readBuildSpecs(stackFile);
  if (specs.length === 0) throw new InputError(`${stackFile}: functions: is empty; add a function`);

  await withManager(cluster, async (manager) => {
    // Whatever can refuse the deployment is asked before the long builds.
    const [login, ...others] = await readLogins(manager);
    await containerOf(manager, "gateway");
    const taken = await stackServices(manager);
    const clash = specs.find(({ service }) => taken.includes(service));
    if (clash) {
      throw new InputError(
        `${stackFile}: functions.${clash.service}: a service of the stack has this name; choose another`,
      );
    }

    const sources = await buildAll(cluster, manager, others, buildSpecs);
    const built = specs.map((spec) => ({ ...spec, ...sources.get(spec.service) }));
    await deployAll(manager, login, built);
  });
}

export function defineDeploy(command: Command): void {
  command
    .description("build your own functions, deploy them, and wait until they answer")
    .argument("<stack>", "a faas-cli stack file")
    .addHelpText("after", examples("fuzzyscale cluster deploy stack.yml"))
    .action(run);
}

import type { Command } from "commander";
import { note } from "../../cli/output.ts";
import { ensureDeployed } from "../../platforms/openfaas/deploy.ts";
import { Gateway } from "../../platforms/openfaas/gateway.ts";
import type { FunctionSpec } from "../../platforms/openfaas/spec.ts";
import { readStack } from "../../platforms/openfaas/stack.ts";
import { InputError } from "../../support/errors.ts";
import { withDeadline } from "../../support/signals.ts";
import { loadCluster } from "../cluster-file.ts";
import { byPlatform, provideImage } from "../function-image.ts";
import { type Login, readLogins } from "../logins.ts";
import { readRecipes } from "../recipes.ts";
import { Remote, withManager } from "../remote.ts";
import { containerOf, stackServices } from "../services.ts";
import { openTunnel } from "../tunnel.ts";
import { fileOption } from "./file-option.ts";

const DEPLOY_SECONDS = 90;

/** The gateway's client takes a secret from a file or the environment, and a file could be left behind. */
const PASSWORD_VARIABLE = "FUZZYSCALE_GATEWAY_PASSWORD";

/** Goes through SSH, because the gateway's published port has no TLS to hide the password. */
async function deployAll(manager: Remote, { user, password }: Login, specs: readonly FunctionSpec[]): Promise<void> {
  const tunnel = await openTunnel(manager, { service: "gateway", port: 8080, localPort: 0 }, note);
  process.env[PASSWORD_VARIABLE] = password;
  try {
    const gateway = new Gateway({ type: "openfaas", url: tunnel.url, user, password: { env: PASSWORD_VARIABLE } });
    for (const spec of specs) {
      const outcome = await withDeadline(DEPLOY_SECONDS, undefined, (signal) => ensureDeployed(gateway, spec, signal));
      process.stdout.write(`${spec.service}: ${outcome}, ${spec.image}\n`);
    }
  } finally {
    tunnel.close();
  }
}

async function run(stackFile: string, { file }: { file: string }): Promise<void> {
  const cluster = loadCluster(file);
  const specs = readStack(stackFile, process.env);
  const recipes = readRecipes(stackFile);
  if (specs.length === 0) throw new InputError(`${stackFile}: functions: is empty; add a function`);

  await withManager(cluster, async (manager) => {
    // Whatever can refuse the deployment is asked before the long builds.
    const [login] = await readLogins(manager);
    await containerOf(manager, "gateway");
    const taken = await stackServices(manager);
    const clash = specs.find(({ service }) => taken.includes(service));
    if (clash) {
      throw new InputError(
        `${stackFile}: functions.${clash.service}: a service of the stack has this name; choose another`,
      );
    }

    const remotes = cluster.nodes.map((node) => (node.role === "manager" ? manager : new Remote(cluster, node)));
    const nodes = await byPlatform(recipes.length > 0 ? remotes : []);
    const images = new Map<string, string>();
    for (const recipe of recipes) images.set(recipe.name, await provideImage(recipe, nodes, note));
    const built = specs.map((spec) => ({ ...spec, image: images.get(spec.service) ?? spec.image }));
    await deployAll(manager, login, built);
  });
}

export function defineDeploy(command: Command): void {
  command
    .description("build your own functions, copy them to the nodes and deploy them")
    .argument("<stack>", "a faas-cli stack file")
    .addOption(fileOption())
    .addHelpText("after", "\nExample:\n  fuzzyscale cluster deploy stack.yml")
    .action(run);
}

// The health of the whole cluster: Swarm's records, the gateway's login, and a call to each function.

import { posix } from "node:path";
import { Gateway } from "../../../adapters/platforms/openfaas/gateway.ts";
import type { Engine } from "../../../adapters/platforms/swarm/engine.ts";
import { configSchema } from "../../../config/config.ts";
import { functionsToDeploy } from "../../../daemon/deployer.ts";
import { pause, withDeadline } from "../../../util/async.ts";
import { Failure, InputError, messageOf } from "../../../util/errors.ts";
import { packagePath } from "../../../util/files.ts";
import { exchange } from "../../../util/http-client.ts";
import type { SecretSource } from "../../../util/secret.ts";
import { monotonicSeconds } from "../../../util/time.ts";
import { parseYaml } from "../../../util/yaml-file.ts";
import { replyText, whyNoAnswer } from "../rollout.ts";
import { CONFIG_FILE, STACK_PREFIX, swarmConfigText } from "../stack.ts";
import { type Bundled, type Fault, nodeFaults, readSwarm, reviewFunctions, type Swarm, stackFaults } from "./faults.ts";

export interface Site {
  readonly engine: Engine;
  readonly gatewayUrl: string;
  /** Null in an adopted swarm, if the manager has no copy of the secrets. */
  readonly login: { readonly user: string; readonly password: SecretSource } | null;
}

const DAEMON = `${STACK_PREFIX}daemon`;
const GATEWAY = `${STACK_PREFIX}gateway`;
const PROVIDERS = ["provider", "faas-swarm"];
const BUNDLED_STACK = "functions/stack.yml";
const ANSWER_SECONDS = 20;

const inTime = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> =>
  withDeadline(ANSWER_SECONDS, undefined, work);

/** What the daemon that Swarm has is told to deploy. This runs in the daemon's image, and so has the same stack file. */
async function bundledFunctions(engine: Engine, { services }: Swarm): Promise<Bundled> {
  const daemon = services.find(({ Spec }) => Spec.Name === DAEMON)?.Spec.TaskTemplate.ContainerSpec;
  const id = daemon?.Configs?.find(({ File }) => File?.Name === CONFIG_FILE)?.ConfigID;
  if (!id) throw new Failure(`there is no ${DAEMON} with a ${CONFIG_FILE}`);
  const text = await inTime((signal) => engine.get(`/configs/${id}`, undefined, swarmConfigText, signal));
  const { deploy } = parseYaml("its config", text, configSchema(posix.dirname(CONFIG_FILE)));
  if (deploy?.stack !== `/app/${BUNDLED_STACK}`) return new Map();
  const environment = Object.fromEntries((daemon?.Env ?? []).map((line) => line.split(/=(.*)/s, 2)));
  const specs = functionsToDeploy({ ...deploy, stack: packagePath(BUNDLED_STACK) }, environment);
  return new Map(specs.map(({ service, image }) => [service, image]));
}

/** Asks what `faas-cli login` asks. */
async function whyNoLogin({ gatewayUrl: url, login }: Site): Promise<string | null> {
  const list = (as: Site["login"]) =>
    inTime((signal) => exchange("the gateway", { url, ...as }, { path: "/system/functions", signal }));
  try {
    const anonymous = await list(null);
    if (anonymous.status !== 401) return `its login does not work: a request without one got ${replyText(anonymous)}`;
    if (!login) return null;
    const reply = await list(login);
    if (reply.status === 401) return "it refuses the login that the manager keeps in /var/lib/fuzzyscale/secrets";
    return reply.status === 200 ? null : `its login does not work: listing the functions got ${replyText(reply)}`;
  } catch (error) {
    return messageOf(error);
  }
}

async function functionFaults({ gatewayUrl: url, login }: Site, swarm: Swarm, bundled: Bundled): Promise<Fault[]> {
  const gateway = login && new Gateway({ url, ...login });
  const { faults, toCall, outdated } = reviewFunctions(swarm, bundled);
  const whyOld = async (subject: string): Promise<Fault> => {
    const status = await inTime(async (signal) => gateway?.describe(subject, signal)).catch(() => null);
    const why = status?.update?.message || "see `fuzzyscale cluster logs`";
    return { subject, cause: `it has not been updated to ${bundled.get(subject)}: ${why}` };
  };
  const call = async (subject: string): Promise<Fault[]> => {
    const why = await inTime(async (signal) => {
      // Otherwise the provider's 404 for a function that it does not know would pass for the function's own.
      await gateway?.describe(subject, signal);
      return whyNoAnswer(url, subject, signal);
    }).catch(messageOf);
    return why ? [{ subject, cause: `it does not answer through the gateway: ${why}` }] : [];
  };
  const [old, calls] = await Promise.all([Promise.all(outdated.map(whyOld)), Promise.all(toCall.map(call))]);
  // One answer shows that the way to the functions is open, so a user's function that gives none has a fault of its own.
  const isOpen = calls.some((found) => found.length === 0);
  const blamed = (fault: Fault): Fault =>
    isOpen && !bundled.has(fault.subject) ? { ...fault, kind: "external" } : fault;
  return [...faults, ...old, ...calls.flat().map(blamed)];
}

/** During an upgrade from faas-swarm and its rollback there are two providers. The one that the gateway has left is about to go. */
function isStandby({ services }: Swarm, name: string): boolean {
  const settings = services.find(({ Spec }) => Spec.Name === GATEWAY)?.Spec.TaskTemplate.ContainerSpec?.Env ?? [];
  const used = PROVIDERS.find((one) => settings.includes(`functions_provider_url=http://${one}:8080/`));
  return used !== undefined && PROVIDERS.some((one) => one !== used && name === STACK_PREFIX + one);
}

/** All that is wrong now, or only what is wrong with the stack's service `only`. */
export async function findFaults(site: Site, only?: string): Promise<Fault[]> {
  try {
    const swarm = await inTime((signal) => readSwarm(site.engine, signal));
    const ofStack = stackFaults(swarm);
    if (only) return ofStack.filter(({ subject }) => subject === only);
    const faults = [...nodeFaults(swarm), ...ofStack.filter(({ subject }) => !isStandby(swarm, subject))];
    const bundled = await bundledFunctions(site.engine, swarm);
    // With only the daemon and the agents, the gateway and its functions are someone else's.
    if (!swarm.services.some(({ Spec }) => Spec.Name === GATEWAY)) return faults;
    const noLogin = await whyNoLogin(site);
    if (noLogin) return [...faults, { subject: GATEWAY, cause: noLogin }, ...reviewFunctions(swarm, bundled).faults];
    return [...faults, ...(await functionFaults(site, swarm, bundled))];
  } catch (error) {
    if (error instanceof InputError) return [{ subject: DAEMON, cause: error.message, kind: "permanent" }];
    if (error instanceof Failure) return [{ subject: "the swarm", cause: error.message }];
    throw error;
  }
}

/** A task without a health check counts as running in the moment before it fails. */
const SUCCESS_THRESHOLD = 3;
/** Once the stack is healthy, a lost node or a user's function gets this many checks to come back. */
const EXTERNAL_FAULT_TRIES = 24;

export function areExternal(faults: readonly Fault[]): boolean {
  return faults.every(({ kind }) => kind === "external");
}

/** What is awaited, without the details that change from check to check. */
const stageOf = ({ subject, cause }: Fault): string => `${subject} ${cause.split(":")[0]}`;

/**
 * The faults that remain after waiting; none if the cluster has become healthy. On a slow node the services, the trials
 * and the rollouts each take minutes, one after the other. So the tries begin anew whenever a stage begins or ends for
 * the first time. A service that keeps failing soon has no such news.
 */
export async function waitForHealth(check: () => Promise<Fault[]>, tries: number, interval: number): Promise<Fault[]> {
  // Checks that time out must not stretch the wait.
  const limit = interval > 0 ? tries * interval : Infinity;
  const seen = new Set<string>();
  let awaited: string[] = [];
  let [passes, stackPasses, since] = [0, 0, monotonicSeconds()];
  for (let tried = 1; ; tried++) {
    const faults = await check();
    const stages = faults.map(stageOf);
    const events = [...stages, ...awaited.filter((one) => !stages.includes(one)).map((one) => `${one} is over`)];
    if (events.some((event) => !seen.has(event))) [tried, since] = [1, monotonicSeconds()];
    for (const event of events) seen.add(event);
    awaited = stages;
    passes = faults.length === 0 ? passes + 1 : 0;
    stackPasses = areExternal(faults) ? stackPasses + 1 : 0;
    if (passes === SUCCESS_THRESHOLD || faults.some(({ kind }) => kind === "permanent")) return faults;
    if (passes === 0 && (tried >= tries || stackPasses >= EXTERNAL_FAULT_TRIES || monotonicSeconds() - since >= limit))
      return faults;
    await pause(interval);
  }
}

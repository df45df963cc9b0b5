import type { FunctionSpec } from "../../adapters/platforms/openfaas/function.ts";
import { quote } from "../../util/format.ts";
import { HttpError } from "../../util/http-server.ts";
import type { Logger } from "../../util/log.ts";
import { type Backend, type FunctionState, type LogLine, type LogQuery, noSuchFunction } from "../backend.ts";
import type { Router } from "../router/router.ts";
import { checkCount, firstCount, minReplicas } from "../terms.ts";
import { Pool } from "./pool.ts";
import type { Version } from "./replica.ts";
import { SecretFolder } from "./secrets.ts";

/** The rest of our own environment stays with us, since it may hold the platform's password. */
const INHERITED = ["PATH", "HOME", "TMPDIR", "LANG", "TZ"];

/** Variables that tell a loader, shell, interpreter or watchdog what to run. They would get around `commandFor`. */
const CHOOSES_CODE = [
  /^(PATH|HOME|ENV|IFS|PS4|CDPATH|SHELLOPTS|BASHOPTS|ZDOTDIR|GCONV_PATH|CLASSPATH|PHPRC)$/,
  /^(LD_|DYLD_|BASH_|OPENSSL_|XDG_|PYTHON|PERL|RUBY|GEM_|BUNDLE_|LUA_|PHP_INI|DOTNET_|CORECLR_|DENO_|BUN_)/,
  /^NODE_(OPTIONS|PATH|COMPILE_CACHE|REPL_EXTERNAL_MODULE)$/,
  /^(_JAVA|JDK_JAVA|JAVA_TOOL)_OPTIONS$|^JAVA_(HOME|OPTS)$/,
  /^(npm_config_.*|fprocess|function_process)$/i,
];

/** The shell that starts a replica would drop any other name. */
const PORTABLE_NAME = /^[A-Za-z_]\w*$/;

function deploymentMaySet(name: string): boolean {
  return PORTABLE_NAME.test(name) && !CHOOSES_CODE.some((pattern) => pattern.test(name));
}

function inheritedEnvironment(): Record<string, string> {
  return Object.fromEntries(INHERITED.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

export interface LocalOptions {
  /** The program and arguments that stand in for a function's image. Null refuses the deployment. */
  commandFor(spec: FunctionSpec): readonly string[] | null;
  /** How long a leaving replica gets for its running calls, and again after SIGTERM. */
  readonly graceSeconds?: number;
  /** How long the first replica of an update gets to become ready. */
  readonly trialSeconds?: number;
  readonly log: Logger;
}

/** A typo must not fill the machine with processes. */
const MAX_REPLICAS = 100;

/** Runs replicas as child processes. Limits, constraints and `envProcess` mean nothing to those. */
export class LocalBackend implements Backend {
  readonly identity = { provider: "fuzzyscale-local", orchestration: "processes" };
  readonly secrets = new SecretFolder();
  readonly #options: LocalOptions;
  readonly #router: Router;
  readonly #ownUrl: () => string;
  readonly #pools = new Map<string, Pool>();
  readonly #removals = new Set<Promise<void>>();
  #closing = false;

  constructor(options: LocalOptions, router: Router, ownUrl: () => string) {
    this.#options = options;
    this.#router = router;
    this.#ownUrl = ownUrl;
  }

  poolOf(name: string): Pool | undefined {
    return this.#pools.get(name);
  }

  async list(): Promise<FunctionState[]> {
    return Array.from(this.#pools.values(), (pool) => pool.state);
  }

  async create(spec: FunctionSpec): Promise<void> {
    this.#checkOpen();
    const name = spec.service;
    if (this.#pools.has(name)) throw new HttpError(400, `the function ${quote(name)} already exists`);
    const { log, graceSeconds = 30, trialSeconds = 120 } = this.#options;
    const count = firstCount(spec, MAX_REPLICAS);
    const version = this.#versionOf(spec);
    const route = this.#router.open(name, () => {
      if (pool.status.replicas === 0) pool.scale(Math.max(1, minReplicas(pool.state.spec)));
    });
    const pool: Pool = new Pool({ route, graceSeconds, trialSeconds, log }, version);
    this.#pools.set(name, pool);
    pool.scale(count);
  }

  async update(spec: FunctionSpec): Promise<void> {
    this.#checkOpen();
    const pool = this.#get(spec.service);
    firstCount(spec, MAX_REPLICAS);
    pool.try(this.#versionOf(spec));
  }

  async scale(name: string, replicas: number): Promise<void> {
    this.#checkOpen();
    this.#get(name).scale(checkCount(replicas, MAX_REPLICAS));
  }

  async remove(name: string): Promise<void> {
    const pool = this.#get(name);
    this.#router.close(pool.state.route);
    const removal: Promise<void> = pool.close().finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
    this.#pools.delete(name);
  }

  async logs(query: LogQuery, signal: AbortSignal): Promise<AsyncIterable<LogLine>> {
    return this.#get(query.name).output.read(query, signal);
  }

  async close(): Promise<void> {
    this.#closing = true;
    const pools = [...this.#pools.values()];
    for (const pool of pools) pool.state.route.refuseAll("the platform is stopping");
    await Promise.all([...pools.map((pool) => pool.close()), ...this.#removals]);
    this.secrets.close();
  }

  #get(name: string): Pool {
    const pool = this.#pools.get(name);
    if (!pool) throw noSuchFunction(name);
    return pool;
  }

  #checkOpen(): void {
    if (this.#closing) throw new HttpError(503, "the platform is stopping");
  }

  #versionOf(spec: FunctionSpec): Version {
    const { commandFor, log } = this.#options;
    const argv = commandFor(spec);
    if (!argv) {
      throw new HttpError(400, `no command stands for the image ${quote(spec.image)}; add --image IMAGE=COMMAND`);
    }
    const environment: Record<string, string> = { ...inheritedEnvironment(), gateway_url: this.#ownUrl() };
    const secrets = this.secrets.pathFor(spec.secrets ?? []);
    if (secrets) environment.secret_mount_path = secrets;
    for (const [name, value] of Object.entries(spec.envVars ?? {})) {
      if (deploymentMaySet(name)) environment[name] = value;
      else log.warn({ function: spec.service }, `${spec.service} may not set ${quote(name)} here; it is left out`);
    }
    return { spec, launch: { argv, environment } };
  }
}

// How a command finds a running daemon and talks to it, directly or over SSH.

import { type Command, Option } from "commander";
import * as z from "zod";
import { type Config, loadConfig } from "../config/config.ts";
import { functionName, httpUrl } from "../config/values.ts";
import { loadCluster } from "../setup/cluster/cluster-file.ts";
import { withManager } from "../setup/cluster/remote.ts";
import { containerOf, DAEMON_PORT, readDaemonSecret, readStackDaemon, secretInEnv } from "../setup/cluster/stack.ts";
import { openTunnel, portOf, TUNNEL_SECONDS } from "../setup/cluster/tunnel.ts";
import type { Address } from "../util/address.ts";
import { pause, withDeadline } from "../util/async.ts";
import { Failure, InputError } from "../util/errors.ts";
import { quote } from "../util/format.ts";
import { type Endpoint, exchange, type HttpReply, Unreachable } from "../util/http-client.ts";
import { fileOrVariable, type SecretSource } from "../util/secret.ts";
import { shownUrl } from "../util/url.ts";
import { parseJson } from "../util/values.ts";
import { note } from "./output.ts";
import { MissingChoice } from "./usage-errors.ts";

/** Checks the value of `flag`. Only a bare HOST:PORT is repeated in the refusal, because a URL may hold a secret. */
export function urlIn(flag: string, text: string): string {
  if (httpUrl.safeParse(text).success) return text;
  if (/^https?:\/\//i.test(text))
    throw new InputError(`${flag}: expected a URL such as http://HOST:PORT, with no login`);
  const meant = /^[\w.-]+(:\d{1,5})?$/.test(text) ? text : "HOST:PORT";
  throw new InputError(`${flag}: expected a URL that starts with http:// or https://, such as http://${meant}`);
}

export interface DaemonAddressOptions {
  readonly config?: string;
  readonly url?: string;
  readonly cluster?: string;
  readonly tokenFile?: string;
}

/** GETs `path`, or POSTs `body` to it with the token. */
interface Request<Reply> {
  readonly path: string;
  readonly body?: object;
  /** A key that the reply must have: something else may be listening on that port. */
  readonly expected: keyof Reply & string;
  readonly signal?: AbortSignal | undefined;
}

export type AskDaemon = <Reply extends object>(request: Request<Reply>) => Promise<Reply>;

const TOKEN_VARIABLE = "FUZZYSCALE_TOKEN";
/** Seconds. An override is saved before it is answered, and an SD card can stall. */
const TIMEOUT = 15;
/** The daemon answers 429 to what it has not begun, and has room again within a second. */
const MAX_RETRIES = 3;
const LOOPBACK_FOR: Readonly<Record<string, string>> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

export function clusterOption(): Option {
  return new Option("--cluster <file>", "the cluster file, to reach its stack over SSH");
}

export function targetPath(target: string, action: string): string {
  if (!functionName.safeParse(target).success) throw new InputError(`${quote(target)} is not the name of a target`);
  return `/targets/${target}/${action}`;
}

export function addDaemonOptions(command: Command, { needsToken }: { readonly needsToken: boolean }): Command {
  command
    .option("--config <file>", "the daemon's config, which says where it listens")
    .option("--url <url>", "the daemon's address, such as http://HOST:9470")
    .addOption(clusterOption().conflicts(["config", "url"]));
  if (needsToken)
    command.option("--token-file <file>", `holds its api.token (default: the config's, or else $${TOKEN_VARIABLE})`);
  return command;
}

export function urlOf({ host, port }: Address, file: string): string {
  if (port === 0) throw new InputError(`${file}: api.listen takes any free port; give --url, which the daemon logs`);
  const reachable = LOOPBACK_FOR[host] ?? host;
  return `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}

/** A command reads it once and hands it on, since it may be a pipe. */
export function configIn({ config }: DaemonAddressOptions): Config | undefined {
  return config === undefined ? undefined : loadConfig(config);
}

/** A flag wins over the config. There is no default address, so that no override reaches a daemon by accident. */
export function findDaemon(options: DaemonAddressOptions, config = configIn(options)): Endpoint {
  const { config: file, url, tokenFile } = options;
  if (url !== undefined) urlIn("--url", url);
  const api = config?.api;
  const address = url ?? (file && api && urlOf(api.listen, file));
  if (!address) throw new MissingChoice("give --config FILE, --url URL or --cluster FILE, to say where the daemon is");
  const inConfig = tokenFile === undefined ? api?.token : undefined;
  return { url: address, token: inConfig ?? fileOrVariable(tokenFile, TOKEN_VARIABLE) };
}

async function askDaemon<Reply extends object>(
  { url, token }: Endpoint,
  { path, body, expected, signal: stop }: Request<Reply>,
  seconds = TIMEOUT,
): Promise<Reply> {
  async function send(path: string, body?: object, retries = MAX_RETRIES): Promise<HttpReply> {
    const reply = await withDeadline(seconds, stop, (signal) =>
      exchange("the daemon", { url, token: body && token }, { method: body ? "POST" : "GET", path, body, signal }),
    );
    if (reply.status !== 429 || retries === 0) return reply;
    await pause(1, stop);
    return send(path, body, retries - 1);
  }
  const { status, text } = await send(path, body);
  const reply = status === 200 ? parseJson(z.looseObject({}), text) : null;
  if (reply && expected in reply) return reply as Reply;
  // The daemon refuses in one plain line.
  const refusal = status >= 400 && /^[^<{\p{Cc}]\P{Cc}{0,4000}\n$/u.test(text) ? text.trim() : null;
  if (refusal === null)
    throw new Failure(
      `${shownUrl(url)} does not answer like the daemon (${status} ${quote(text)}); check its api.listen`,
    );
  // The daemon answers 404 for a target that it lacks, but every daemon has /status.
  if (status === 404 && (path === "/status" || (await send("/status")).status === 404)) {
    throw new InputError(
      `${shownUrl(url)} is not the daemon, but perhaps a gateway; give the address in the daemon's api.listen, which it logs at start`,
    );
  }
  if (status === 401) throw new Failure(`${refusal}, with --config, --token-file or ${TOKEN_VARIABLE}`);
  throw status === 400 || status === 404 ? new InputError(refusal) : new Failure(refusal);
}

/** Runs `work` with the daemon that the flags name. */
export async function withDaemon<T>(
  options: DaemonAddressOptions,
  work: (ask: AskDaemon) => Promise<T>,
  config = configIn(options),
): Promise<T> {
  const { cluster, tokenFile } = options;
  if (cluster === undefined) {
    const endpoint = findDaemon(options, config);
    return work((request) => askDaemon(endpoint, request));
  }
  return withManager(loadCluster(cluster), async (manager) => {
    // This logs in, so that ssh asks its questions before a request's time runs.
    await containerOf(manager, "daemon");
    const warnings: string[] = [];
    const tunnel = await openTunnel(manager, portOf(manager, "daemon", DAEMON_PORT), (text) => {
      warnings[0] = text;
    });
    async function token(): Promise<SecretSource | undefined> {
      if (tokenFile !== undefined) return { file: tokenFile };
      const source = (await readStackDaemon(manager)).config.api.token;
      return source && secretInEnv(await readDaemonSecret(manager, source));
    }
    const silent = `the daemon on ${manager.name} does not answer; see \`fuzzyscale cluster logs\``;
    // The token is fetched only for an override, and once for all of them.
    let fetched: ReturnType<typeof token> | undefined;
    const tokenOnce = (): ReturnType<typeof token> => {
      fetched ??= token();
      return fetched;
    };
    try {
      return await work(async (request) =>
        askDaemon({ url: tunnel.url, token: request.body && (await tokenOnce()) }, request, TUNNEL_SECONDS).catch(
          (error: unknown) => {
            // A dropped connection says nothing of why, and names the tunnel's address. The manager's side knows.
            throw error instanceof Unreachable ? new Unreachable(warnings.pop() ?? silent) : error;
          },
        ),
      );
    } finally {
      tunnel.close();
    }
  });
}

export interface Ways<T> {
  fromDaemon(ask: AskDaemon): Promise<T>;
  fromFiles(config: Config): Promise<T>;
  /** Tells the user what the files may lack. */
  readonly lag: string;
}

/** Asks the daemon. If only a config names it and it cannot be asked, its files are read instead. */
export async function withDaemonOrFiles<T>(
  options: DaemonAddressOptions,
  ways: Ways<T>,
  config = configIn(options),
): Promise<T> {
  if (!config || options.url !== undefined) return withDaemon(options, ways.fromDaemon, config);
  if (config.api.listen.port === 0) note(`api.listen names no port; ${ways.lag}`);
  else {
    try {
      return await withDaemon(options, ways.fromDaemon, config);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      note(`the daemon does not answer; ${ways.lag}`);
    }
  }
  return ways.fromFiles(config);
}

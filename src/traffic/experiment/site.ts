// Where an experiment runs, and all that it reads there.
import * as z from "zod";
import { isPresent } from "../../adapters/monitors/assess.ts";
import { candidatesOf, PRESET_METRICS } from "../../adapters/monitors/presets.ts";
import { parseExposition, type Sample, total } from "../../adapters/monitors/sample.ts";
import type { Broker } from "../../adapters/mqtt/broker.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { exchange } from "../../util/http-client.ts";
import { shownUrl } from "../../util/url.ts";

export interface Site {
  readonly broker: Broker;
  /** The application's metrics page. */
  readonly metrics: string;
  /** The daemon's `/status`. */
  readonly status: string;
  /** The gateway's or the provider's metrics page, which shows whether the decision function is being called. */
  readonly gatewayMetrics: string | null;
}

export interface Application {
  /** Counters. */
  readonly messages: number;
  readonly invocations: number | null;
  readonly invocationSeconds: number | null;
  /** Statuses that gatherers hold. */
  readonly backlog: number | null;
  /** The agents' means, from 0 to 1. */
  readonly cpu: number | null;
  readonly memory: number | null;
}

/** The gatherer as the daemon last saw it. */
export interface Controller {
  readonly replicas: number | null;
  readonly ready: number | null;
  readonly shift: number | null;
  /** The mean over the daemon's window. */
  readonly roundtrip: number | null;
  /** What the daemon reports against itself. */
  readonly warnings: readonly string[];
}

const READ_TIMEOUT = 5;

async function readPage(service: string, url: string, parent: AbortSignal): Promise<string> {
  const { status, text } = await withDeadline(READ_TIMEOUT, parent, (signal) => exchange(service, { url }, { signal }));
  if (status === 200) return text;
  const fix = status >= 500 ? "check that the service behind it runs" : "check the URL, which must need no login";
  throw new Failure(`${service} at ${shownUrl(url)} answered HTTP ${status}; ${fix}`);
}

const APPLICATION_METRICS = {
  messages: "messages_total",
  invocations: "function_invocation_seconds_count",
  invocationSeconds: "function_invocation_seconds_sum",
  backlog: "messages_in_flight",
  cpu: "cluster_cpu_ratio",
  memory: "cluster_memory_ratio",
} as const;

export async function readApplication({ metrics: url }: Site, signal: AbortSignal): Promise<Application> {
  const text = await readPage("the metrics page", url, signal);
  const samples = parseExposition(text, new Set(Object.values(APPLICATION_METRICS)), url);
  const read = (key: keyof Application): number | null => total(samples, APPLICATION_METRICS[key]);
  const messages = read("messages");
  if (messages === null) {
    throw new Failure(
      `${shownUrl(url)} has no messages_total; give the application's page, GATEWAY/function/metrics/appmetrics`,
    );
  }
  return {
    messages,
    invocations: read("invocations"),
    invocationSeconds: read("invocationSeconds"),
    backlog: read("backlog"),
    cpu: read("cpu"),
    memory: read("memory"),
  };
}

const known = z.number().nullable().default(null);
const statusSchema = z.object({
  time: z.number().nullable(),
  dryRun: z.boolean(),
  faults: z.array(z.string()),
  targets: z.record(
    z.string(),
    z.object({
      replicas: known,
      ready: known,
      decision: z.object({
        traffic: z.object({ meanLatency: known }).nullable(),
        proposal: z.object({ shift: known }),
      }),
    }),
  ),
});

function parseStatus(text: string, url: string): z.infer<typeof statusSchema> {
  try {
    return statusSchema.parse(JSON.parse(text));
  } catch {
    throw new Failure(`${shownUrl(url)} is not a fuzzyscale daemon's status; give the address in its \`api.listen\``);
  }
}

export async function readController({ status: url }: Site, signal: AbortSignal): Promise<Controller> {
  const { time, dryRun, faults, targets } = parseStatus(await readPage("the daemon", url, signal), url);
  const { gatherer } = targets;
  if (!gatherer && time !== null) {
    throw new Failure(
      `the daemon at ${shownUrl(url)} does not scale the gatherer; add a target of that name to its config`,
    );
  }
  return {
    replicas: gatherer?.replicas ?? null,
    ready: gatherer?.ready ?? null,
    shift: gatherer?.decision.proposal.shift ?? null,
    roundtrip: gatherer?.decision.traffic?.meanLatency ?? null,
    warnings: dryRun ? ["it is in a dry run, and scales nothing", ...faults] : faults,
  };
}

/** The router's or the gateway's count of calls to the decision function, or null if we have the page of neither. */
export async function readDecisionCalls({ gatewayMetrics: url }: Site, signal: AbortSignal): Promise<number | null> {
  if (url === null) return null;
  const samples = parseExposition(
    await readPage("the gateway's metrics page", url, signal),
    new Set(PRESET_METRICS.keys()),
    url,
  );
  // A gateway may append the namespace to a function's name.
  const about = (name: string): Sample[] =>
    samples.filter(({ labels }) => labels.function_name?.split(".")[0] === name);
  const source = candidatesOf({ name: "gatherer", metrics: {} }, undefined).find(({ preset }) =>
    isPresent(preset, about("gatherer")),
  );
  // On any other page the lack of calls would pass for an inline decision.
  if (!source)
    throw new Failure(`${shownUrl(url)} does not list the gatherer; give the /metrics page of its gateway or provider`);
  return total(about("decision"), source.preset.completions) ?? 0;
}

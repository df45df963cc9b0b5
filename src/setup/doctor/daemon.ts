// The running daemon: whether it is healthy, and what its status remarks on.
import { named, parseExposition } from "../../adapters/monitors/sample.ts";
import { type TargetConfig, unitWarning } from "../../config/targets.ts";
import type { Status, TargetStatus } from "../../daemon/status.ts";
import { isLate } from "../../daemon/status-words.ts";
import { Failure } from "../../util/errors.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import { exchange, type HttpReply } from "../../util/http-client.ts";
import { shownUrl } from "../../util/url.ts";
import { finding, hasValue, type Outcome, ok, type Probe, probe, requireAnswer } from "./check.ts";

export interface DaemonFacts {
  readonly healthy: boolean;
  /** The writes since it started that were read back as some other count. */
  readonly overridden: readonly { readonly target: string; readonly writes: number }[];
  readonly status: Status;
}

const STEPS = "fuzzyscale_steps_total";
const WRITES = "fuzzyscale_scalings_total";

async function readDaemon(url: string, signal: AbortSignal): Promise<DaemonFacts> {
  const get = (path: string): Promise<HttpReply> => exchange("the daemon", { url }, { path, signal });
  const wrongAddress = new Failure(
    `${shownUrl(url)} does not answer like the daemon; give --url the address of its api.listen`,
  );
  const metrics = await get("/metrics");
  if (metrics.status === 403 && metrics.text.includes("`api.hosts`")) throw new Failure(metrics.text.trim());
  if (metrics.status !== 200 || !metrics.text.includes(STEPS)) throw wrongAddress;
  const [health, report] = [await get("/healthz"), await get("/status")];
  const overridden = named(parseExposition(metrics.text, new Set([WRITES]), url), WRITES)
    .filter(({ labels, value }) => labels.result === "overridden" && value > 0)
    .map(({ labels, value }) => ({ target: labels.target ?? "", writes: value }));
  try {
    return { healthy: health.status === 200, overridden, status: JSON.parse(report.text) };
  } catch {
    throw wrongAddress;
  }
}

export interface DaemonAddress {
  /** From a flag, which says that a daemon should be there. */
  readonly daemonUrl?: string;
  /** From the config, which may well be checked before the daemon is started. */
  readonly listenUrl?: string;
}

export async function gatherDaemon({ daemonUrl, listenUrl }: DaemonAddress, wait: number): Promise<Probe<DaemonFacts>> {
  const url = daemonUrl ?? listenUrl;
  if (url === undefined) return { needs: "--url, or a port in the config's `api.listen`" };
  const daemon = await probe("the daemon", wait, (signal) => readDaemon(url, signal));
  if (hasValue(daemon) || daemonUrl !== undefined) return daemon;
  return { needs: `a running daemon, and none answers at ${shownUrl(url)}, the config's \`api.listen\`` };
}

export function daemonRuns({ daemon }: { readonly daemon: Probe<DaemonFacts> }): Outcome[] {
  return requireAnswer(daemon, ({ healthy, status }) => {
    if (!healthy) return [finding("the daemon's loop has stalled", "see its log, and restart it")];
    return [ok(`it is running and deciding on time${status.dryRun ? ", but as a dry run it scales nothing" : ""}`)];
  });
}

/**
 * What is worth knowing, but need not be a mistake in the set-up. A burst makes a target late, and a fault may be
 * nearly over, so a script that reads doctor's exit code must not fail on these.
 */
export interface Remark {
  /** Scripts read these names: see docs/reference.md. */
  readonly kind: "late" | "fault" | "unit" | "async";
  readonly message: string;
}

function lateness(name: string, target: TargetStatus): string[] {
  const { slo, replicas: range } = target.settings;
  if (!slo || !isLate(target)) return [];
  const { lateShare, meanLatency } = target.decision.traffic ?? {};
  const figures = [
    typeof lateShare === "number" && `${formatShare(lateShare)} of its calls are late`,
    typeof meanLatency === "number" && `a call takes ${formatDuration(meanLatency)} on average`,
  ].filter(Boolean);
  const advice =
    (target.replicas ?? 0) >= range.max
      ? `it is at its replicas.max of ${countOf(range.max, "replica")}`
      : "`explain` says what the daemon does about it";
  return [`${name} is missing its objective of ${formatDuration(slo.latency)}: ${figures.join(", and ")}; ${advice}`];
}

export function remarksOn(daemon: Probe<DaemonFacts>, targets: readonly TargetConfig[]): Remark[] {
  const status = daemon.value?.status;
  const as = (kind: Remark["kind"], messages: readonly string[]): Remark[] =>
    messages.map((message) => ({ kind, message }));
  return [
    ...as(
      "late",
      Object.entries(status?.targets ?? {}).flatMap(([name, target]) => lateness(name, target)),
    ),
    ...as("fault", status?.faults ?? []),
    ...as(
      "unit",
      targets.flatMap((target) => unitWarning(target) ?? []),
    ),
  ];
}

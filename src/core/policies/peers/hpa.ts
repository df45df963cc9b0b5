// Kubernetes' Horizontal Pod Autoscaler. First its arithmetic: from a metric to a recommendation, and on to a count.

import * as z from "zod";
import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { oneOf } from "../../../util/values.ts";
import type { Proposal } from "../../decision.ts";
import type { Policy } from "../policy.ts";
import {
  advance,
  asPeer,
  type Clock,
  emptyMean,
  inFlight,
  type MovingMean,
  meanAt,
  type PeerTypes,
  type PeerView,
  perReplica,
  perSecond,
  record,
  roundDown,
  roundUp,
  startClock,
  USUAL_UTILISATION,
} from "./peer.ts";

export const HPA_METRICS = ["cpu", "rate", "backlog"] as const;
export type HpaMetric = (typeof HPA_METRICS)[number];

const schema = z
  .strictObject({
    metric: oneOf(HPA_METRICS).default("cpu").describe("What it tracks."),
    target: perReplica.describe(
      "For each replica: the share of its capacity in use (0.8 if left out), requests a second, or requests in flight.",
    ),
    behavior: z
      .boolean()
      .optional()
      .describe("false is an HPA with no behavior section, which goes up more slowly; true if left out."),
  })
  .refine(({ metric, target }) => metric === "cpu" || target !== undefined, {
    path: ["target"],
    error: "is required for this metric: the requests a second, or in flight, that one replica should have",
  })
  .transform((given) => ({ ...given, target: given.target ?? USUAL_UTILISATION.cpu }))
  .refine(({ metric, target }) => metric !== "cpu" || target <= 1, {
    path: ["target"],
    error: "expected a share of a replica's capacity, such as 0.8",
  });

/** Seconds for which a recommendation holds off a decrease. */
const STABILISATION = 300;

export interface Pods {
  /** The CPU used by the ready pods together, in pods' requests: 1.5 is three pods at 50 %. */
  readonly usage: number;
  readonly ready: number;
  readonly unready: number;
  /** Running, but without a sample. */
  readonly missing: number;
}

function isTolerated(ratio: number): boolean {
  return ratio >= 0.9 && ratio <= 1.1;
}

/** Utilisation is cut to a whole percentage before it is compared with the target. */
function ratioOf(usage: number, pods: number, target: number): number {
  return roundDown((100 * usage) / pods) / (100 * target);
}

/** The recommendation for a CPU target, a share of the request. Pods without a sample argue against the move. */
export function recommendForPods(current: number, target: number, { usage, ready, unready, missing }: Pods): number {
  if (ready === 0) return current;
  const ratio = ratioOf(usage, ready, target);
  const isUp = ratio > 1;
  if (missing === 0 && !(isUp && unready > 0)) return isTolerated(ratio) ? current : roundUp(ratio * ready);

  const pods = ready + missing + (isUp ? unready : 0);
  const cautious = ratioOf(isUp ? usage : usage + missing * Math.max(1, target), pods, target);
  if (isTolerated(cautious) || cautious > 1 !== isUp) return current;
  return (isUp ? Math.max : Math.min)(current, roundUp(cautious * pods));
}

/** The recommendation for an external total with a target for each pod, which is how KEDA feeds the HPA. */
export function recommendForTotal(current: number, target: number, total: number): number {
  return isTolerated(total / (target * current)) ? current : roundUp(total / target);
}

/** How far a count may move in one period: by so many pods or by a percentage, whichever is more. */
export interface ScalingRule {
  readonly pods: number;
  readonly percent: number;
}

export interface Behavior {
  readonly up: ScalingRule;
  readonly down: ScalingRule;
}

/** Its period is one sync, so no earlier change is left to count against it. */
export const DEFAULT_BEHAVIOR: Behavior = { up: { pods: 4, percent: 100 }, down: { pods: 0, percent: 100 } };

export interface Recommendations {
  readonly latest: number;
  /** Within the stabilisation window. */
  readonly highest: number;
}

/** The count for an HPA that has a `behavior` section. */
export function limitWithBehavior(
  current: number,
  { latest, highest }: Recommendations,
  { up, down }: Behavior,
): number {
  const most = Math.max(current + up.pods, roundUp(current * (1 + up.percent / 100)));
  const least = Math.min(current - down.pods, roundDown(current * (1 - down.percent / 100)));
  return latest > current ? Math.min(latest, most) : Math.max(least, Math.min(current, highest));
}

/** The count for an HPA that has none. An earlier recommendation can still raise it. */
export function limitWithoutBehavior(current: number, { highest }: Recommendations): number {
  return Math.min(highest, Math.max(2 * current, 4));
}

// The controller around it, with its default timing.

const SYNC_PERIOD = 15;
/** Seconds. A backlog is read as it stands. */
const AVERAGED_OVER: Readonly<Record<HpaMetric, number>> = { cpu: 15, rate: 30, backlog: 0 };

interface HpaProposal extends Proposal {
  readonly kind: "hpa";
  readonly metric: HpaMetric;
  /** The metric for each replica, at the last sync. */
  readonly value: number;
  readonly target: number;
  /** What the metric alone calls for. Null if the count was outside its range, when the HPA looks no further. */
  readonly recommended: number | null;
  /** The highest recommendation of the stabilisation window. */
  readonly highest: number | null;
}

type Settings = { readonly hpa: Readonly<z.output<typeof schema>> };

interface HpaMemory {
  readonly metric: HpaMetric;
  readonly clock: Clock;
  readonly load: MovingMean;
  /** The recommendations of the stabilisation window. */
  log: { readonly at: number; readonly replicas: number }[];
  /** Null while a sync is due. */
  proposal: HpaProposal | null;
}

/** The log starts with the present count, so that a restart cannot hurry a decrease. */
function start(metric: HpaMetric, replicas: number): HpaMemory {
  const load = emptyMean(AVERAGED_OVER[metric]);
  return { metric, clock: startClock(SYNC_PERIOD), load, log: [{ at: 0, replicas }], proposal: null };
}

/** The metric, summed over the replicas. The time that they spent serving stands for their CPU. */
function totalOf({ target, observed }: PeerView<Settings>): number | string {
  if (target.hpa.metric === "rate") return observed.rate ?? "unknown-load";
  if (target.hpa.metric === "backlog") return observed.inFlight ?? "unknown-in-flight";
  const throughput = observed.throughput ?? observed.rate ?? null;
  if (throughput === null) return "unknown-load";
  if (throughput === 0) return 0;
  return observed.serviceTime ? (throughput * observed.serviceTime) / target.concurrency : "unknown-service-time";
}

function sync(memory: HpaMemory, total: number, view: PeerView<Settings>): HpaProposal {
  const { replicas: current, ready } = view;
  const { metric, target, behavior = true } = view.target.hpa;
  const { min, max } = view.target.replicas;
  const value = total / Math.max(1, metric === "cpu" ? ready : current);
  const figures = { kind: "hpa", metric, value, target } as const;
  if (current < min || current > max) return { ...figures, replicas: current, recommended: null, highest: null };

  const latest =
    metric === "cpu"
      ? recommendForPods(current, target, { usage: total, ready, unready: current - ready, missing: 0 })
      : recommendForTotal(current, target, total);
  const { tickAt } = memory.clock;
  memory.log = [...memory.log.filter(({ at }) => tickAt - at < STABILISATION), { at: tickAt, replicas: latest }];
  const highest = Math.max(...memory.log.map(({ replicas }) => replicas));
  const replicas = behavior
    ? limitWithBehavior(current, { latest, highest }, DEFAULT_BEHAVIOR)
    : limitWithoutBehavior(current, { latest, highest });
  return { ...figures, replicas, recommended: latest, highest };
}

function propose(recent: { memory?: HpaMemory }, view: PeerView<Settings>): HpaProposal | string {
  const { target, observed, elapsed } = view;
  if (recent.memory?.metric !== target.hpa.metric) recent.memory = start(target.hpa.metric, view.replicas);
  const memory = recent.memory;
  const { now, ticks } = advance(memory.clock, elapsed);
  if (ticks > 0) memory.proposal = null;
  const value = totalOf(view);
  if (typeof value === "string") return value;
  // The HPA's sources are counters, which lose nothing in a gap, so this reading stands for the missed ones too.
  const covered = now - (memory.load.readings.at(-1)?.to ?? now - elapsed);
  record(memory.load, { now, elapsed: covered, value, span: observed.span });
  memory.proposal ??= sync(memory, meanAt(memory.load, now), view);
  return memory.proposal;
}

function reason({ metric, value, target, recommended, highest, replicas }: HpaProposal): string {
  if (recommended === null) return `${replicas} is outside the replica range`;
  const load = {
    cpu: `${formatShare(value)} busy against a target of ${formatShare(target)}`,
    rate: `${perSecond(value)} a replica against a target of ${perSecond(target)}`,
    backlog: `${inFlight(value)} a replica against a target of ${formatNumber(target)}`,
  }[metric];
  const call = `${load} calls for ${countOf(recommended, "replica")}`;
  if (replicas < recommended) return `${call}; one sync may go up to ${replicas}`;
  if (replicas === recommended) return call;
  return `${call}; the last ${formatDuration(STABILISATION)} called for up to ${highest}, so ${replicas}`;
}

export const hpa: Policy<PeerTypes<Settings, HpaMemory, HpaProposal>> = {
  name: "hpa",
  summary: "Kubernetes' autoscaler",
  settings: { shape: { hpa: schema.prefault({}).describe("Settings of the hpa policy, after Kubernetes.") } },
  ...asPeer(propose),
  reason,
  holdWording: {
    "unknown-service-time": "the CPU share is unknown without a service time (measure one, or set hpa.metric to rate)",
  },
};

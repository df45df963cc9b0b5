// Kubernetes' Horizontal Pod Autoscaler with its default timing.

import type { HpaMetric } from "../../peer-settings.ts";
import { advance, type Clock, startClock } from "./clock.ts";
import {
  DEFAULT_BEHAVIOR,
  limitWithBehavior,
  limitWithoutBehavior,
  recommendForPods,
  recommendForTotal,
  STABILISATION,
} from "./hpa-rules.ts";
import { emptyMean, type MovingMean, meanAt, record } from "./moving-mean.ts";
import type { PeerMemory, PeerView } from "./peer.ts";
import type { HpaProposal, UnknownMetric } from "./proposals.ts";

const SYNC_PERIOD = 15;
/** Seconds. A backlog is read as it stands. */
const AVERAGED_OVER: Readonly<Record<HpaMetric, number>> = { cpu: 15, rate: 30, backlog: 0 };

export interface HpaMemory {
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
function totalOf({ target, seen }: PeerView): number | UnknownMetric {
  if (target.hpa.metric === "rate") return seen.rate ?? "unknown-load";
  if (target.hpa.metric === "backlog") return seen.inFlight ?? "unknown-in-flight";
  const throughput = seen.throughput ?? seen.rate ?? null;
  if (throughput === null) return "unknown-load";
  if (throughput === 0) return 0;
  return seen.serviceTime ? (throughput * seen.serviceTime) / target.concurrency : "unknown-service-time";
}

function sync(memory: HpaMemory, total: number, view: PeerView): HpaProposal {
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

export function proposeHpa(memories: PeerMemory, view: PeerView): HpaProposal | UnknownMetric {
  const { target, seen, elapsed } = view;
  if (memories.hpa?.metric !== target.hpa.metric) memories.hpa = start(target.hpa.metric, view.replicas);
  const memory = memories.hpa;
  const { now, ticks } = advance(memory.clock, elapsed);
  if (ticks > 0) memory.proposal = null;
  const value = totalOf(view);
  if (typeof value === "string") return value;
  // The HPA's sources are counters, which lose nothing in a gap, so this reading stands for the missed ones too.
  const covered = now - (memory.load.readings.at(-1)?.to ?? now - elapsed);
  record(memory.load, { now, elapsed: covered, value, span: seen.span });
  memory.proposal ??= sync(memory, meanAt(memory.load, now), view);
  return memory.proposal;
}

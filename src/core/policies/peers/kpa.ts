// Knative's Pod Autoscaler with its default timing, and without the activator or scaling to zero.

import type { KpaMetric } from "../../peer-settings.ts";
import { advance, type Clock, startClock } from "./clock.ts";
import { initialPanic, PANIC_WINDOW, type Panic, STABLE_WINDOW, scaleKpa } from "./kpa-rules.ts";
import { emptyMean, type MovingMean, meanAt, record } from "./moving-mean.ts";
import type { PeerMemory, PeerView } from "./peer.ts";
import type { KpaProposal, UnknownMetric } from "./proposals.ts";

const TICK = 2;
const UP_RATE = 1000;
const DOWN_RATE = 2;

export interface KpaMemory {
  readonly metric: KpaMetric;
  readonly clock: Clock;
  readonly stable: MovingMean;
  readonly burst: MovingMean;
  panic: Panic | null;
  /** Null while a decision is due. */
  proposal: KpaProposal | null;
}

function start(metric: KpaMetric, ready: number): KpaMemory {
  return {
    metric,
    clock: startClock(TICK),
    stable: emptyMean(STABLE_WINDOW),
    burst: emptyMean(PANIC_WINDOW),
    panic: initialPanic(0, ready),
    proposal: null,
  };
}

function decide(memory: KpaMemory, now: number, { target: { kpa }, ready }: PeerView): KpaProposal {
  const { metric, target } = kpa;
  const stable = meanAt(memory.stable, now);
  const burst = meanAt(memory.burst, now);
  const { replicas, panic } = scaleKpa(
    memory.panic,
    { now: memory.clock.tickAt, stable, burst, ready },
    { target, upRate: UP_RATE, downRate: DOWN_RATE },
  );
  memory.panic = panic;
  return { kind: "kpa", replicas, metric, target, stable, burst, panicking: panic !== null };
}

export function proposeKpa(memories: PeerMemory, view: PeerView): KpaProposal | UnknownMetric {
  const { seen, elapsed } = view;
  const { metric } = view.target.kpa;
  if (memories.kpa?.metric !== metric) memories.kpa = start(metric, view.ready);
  const memory = memories.kpa;
  const { now, ticks } = advance(memory.clock, elapsed);
  if (ticks > 0) memory.proposal = null;
  const value = metric === "rate" ? (seen.rate ?? "unknown-load") : (seen.inFlight ?? "unknown-in-flight");
  if (typeof value === "string") return value;
  // The requests in flight are a count at one moment, whatever the other values are averaged over.
  const reading = { now, elapsed, value, span: metric === "rate" ? seen.span : null };
  record(memory.stable, reading);
  record(memory.burst, reading);
  memory.proposal ??= decide(memory, now, view);
  return memory.proposal;
}

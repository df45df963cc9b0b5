// Knative's Pod Autoscaler. First its arithmetic: a stable mode on a long mean, and a panic mode that only goes up.

import * as z from "zod";
import { countOf, formatDuration } from "../../../util/format.ts";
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

export const KPA_METRICS = ["concurrency", "rate"] as const;
export type KpaMetric = (typeof KPA_METRICS)[number];

/** The target is used as it is, with no utilisation factor. */
const schema = z
  .strictObject({
    metric: oneOf(KPA_METRICS).default("concurrency").describe("What it tracks."),
    target: perReplica.describe(
      "For each replica: requests in flight (0.7 × concurrency if left out), or requests a second.",
    ),
  })
  .refine(({ metric, target }) => metric === "concurrency" || target !== undefined, {
    path: ["target"],
    error: "is required for this metric: the requests a second that one replica should have",
  });

/** Seconds. */
const STABLE_WINDOW = 60;
const PANIC_WINDOW = 6;
/** Panic begins when the short mean calls for this many times the ready replicas. */
const PANIC_THRESHOLD = 2;

export interface Panic {
  /** When the threshold was last reached. */
  readonly at: number;
  /** The highest count since the panic began. */
  readonly high: number;
}

export interface KpaRules {
  /** For each replica. */
  readonly target: number;
  /** The factors by which one decision may exceed the ready replicas, and fall short of them. */
  readonly upRate: number;
  readonly downRate: number;
}

export interface KpaReading {
  readonly now: number;
  /** The metric's total, as a mean over each window. */
  readonly stable: number;
  readonly burst: number;
  readonly ready: number;
}

/** A new process has no history, so it keeps the replicas that it finds for one stable window. */
export function initialPanic(now: number, ready: number): Panic | null {
  return ready > 1 ? { at: now, high: ready } : null;
}

export function scaleKpa(
  before: Panic | null,
  { now, stable, burst, ready }: KpaReading,
  { target, upRate, downRate }: KpaRules,
): { replicas: number; panic: Panic | null } {
  const base = Math.max(1, ready);
  const countFor = (load: number): number =>
    Math.min(roundUp(base * upRate), Math.max(roundDown(base / downRate), roundUp(load / target)));
  const at = roundUp(burst / target) >= PANIC_THRESHOLD * base ? now : before?.at;
  if (at === undefined || now > at + STABLE_WINDOW) return { replicas: countFor(stable), panic: null };
  const high = Math.max(before?.high ?? 0, countFor(stable), countFor(burst));
  return { replicas: high, panic: { at, high } };
}

// The controller around it, with its default timing, and without the activator or scaling to zero.

const TICK = 2;
const UP_RATE = 1000;
const DOWN_RATE = 2;

interface KpaProposal extends Proposal {
  readonly kind: "kpa";
  readonly metric: KpaMetric;
  readonly target: number;
  /** The metric for all replicas together, over the stable window and over the panic window. */
  readonly stable: number;
  readonly burst: number;
  readonly panicking: boolean;
}

type Settings = { readonly kpa: Readonly<Required<z.output<typeof schema>>> };

interface KpaMemory {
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

function decide(memory: KpaMemory, now: number, { target: { kpa }, ready }: PeerView<Settings>): KpaProposal {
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

function propose(recent: { memory?: KpaMemory }, view: PeerView<Settings>): KpaProposal | string {
  const { observed, elapsed } = view;
  const { metric } = view.target.kpa;
  if (recent.memory?.metric !== metric) recent.memory = start(metric, view.ready);
  const memory = recent.memory;
  const { now, ticks } = advance(memory.clock, elapsed);
  if (ticks > 0) memory.proposal = null;
  const value = metric === "rate" ? (observed.rate ?? "unknown-load") : (observed.inFlight ?? "unknown-in-flight");
  if (typeof value === "string") return value;
  // The requests in flight are a count at one moment, whatever the other values are averaged over.
  const reading = { now, elapsed, value, span: metric === "rate" ? observed.span : null };
  record(memory.stable, reading);
  record(memory.burst, reading);
  memory.proposal ??= decide(memory, now, view);
  return memory.proposal;
}

function reason({ metric, target, stable, burst, panicking, replicas }: KpaProposal): string {
  const amount = metric === "rate" ? perSecond : inFlight;
  const load = `${amount(stable)} over ${formatDuration(STABLE_WINDOW)}`;
  const aim = `a target of ${amount(target)} a replica`;
  if (!panicking) return `${load} at ${aim} leads to ${countOf(replicas, "replica")}`;
  const loads = `${amount(burst)} over ${formatDuration(PANIC_WINDOW)} and ${load}`;
  return `${loads} at ${aim}; panic mode keeps its peak of ${countOf(replicas, "replica")}`;
}

export const kpa: Policy<PeerTypes<Settings, KpaMemory, KpaProposal>> = {
  name: "kpa",
  summary: "Knative's autoscaler",
  settings: {
    shape: { kpa: schema.prefault({}).describe("Settings of the kpa policy, after Knative.") },
    withConcurrency: ({ kpa: { metric, target } }: { kpa: z.output<typeof schema> }, concurrency) => ({
      kpa: { metric, target: target ?? USUAL_UTILISATION.other * concurrency },
    }),
  },
  ...asPeer(propose),
  reason,
};

// OpenFaaS Community Edition: a Prometheus alert on the total rate, whose notices Alertmanager sends to the gateway.

import * as z from "zod";
import { countOf } from "../../../util/format.ts";
import type { Proposal } from "../../decision.ts";
import type { ReplicaRange } from "../../target.ts";
import type { Policy } from "../policy.ts";
import {
  advance,
  asPeer,
  type Clock,
  emptyMean,
  type MovingMean,
  meanAt,
  type PeerTypes,
  type PeerView,
  perSecond,
  record,
  roundUp,
  startClock,
} from "./peer.ts";

const schema = z.strictObject({
  threshold: z.number().min(0).default(5).describe("Completions a second, in all, above which the alert fires."),
  factor: z.number().min(0).max(100).default(20).describe("The percentage of replicas.max that each notice adds."),
});

// Seconds, as OpenFaaS ships Prometheus and Alertmanager. Every event falls on a multiple of the tick.
const TICK = 5;
const RATE_WINDOW = 10;
const EVALUATION_PERIOD = 15;
const GROUP_WAIT = 5;
const GROUP_INTERVAL = 10;
const REPEAT_INTERVAL = 30;
/** An hour, the longest interval. More comes only from a clock that jumped. */
const MAX_TICKS = 720;

type Notice = "firing" | "resolved";

type AlertState = "quiet" | "pending" | "firing";

interface AlertProposal extends Proposal {
  readonly kind: "openfaas-alert";
  /** Completions a second. */
  readonly rate: number;
  readonly threshold: number;
  readonly state: AlertState;
  /** The replicas that each notice adds. */
  readonly step: number;
}

type Settings = { readonly openfaasAlert: Readonly<z.output<typeof schema>> };

interface AlertMemory {
  readonly clock: Clock;
  readonly completions: MovingMean;
  state: AlertState;
  /** Alertmanager's group, from the alert's firing until it has been reported as resolved. */
  group: { flushAt: number; noticeAt: number } | null;
  /** What the last notice called for. */
  replicas: number | null;
}

function start(): AlertMemory {
  return { clock: startClock(TICK), completions: emptyMean(RATE_WINDOW), state: "quiet", group: null, replicas: null };
}

function stepOf(max: number, factor: number): number {
  return roundUp((max * factor) / 100);
}

/** What the gateway makes of a notice. */
export function replicasAfter(notice: Notice, current: number, { min, max }: ReplicaRange, factor: number): number {
  const step = stepOf(max, factor);
  return notice === "firing" && step > 0 ? Math.min(current + step, max) : min;
}

/** Prometheus' part. The rule must hold for 5 s, which takes a second evaluation. */
function evaluate(memory: AlertMemory, at: number, isOver: boolean): void {
  if (!isOver) memory.state = "quiet";
  else memory.state = memory.state === "quiet" ? "pending" : "firing";
  if (memory.state === "firing") memory.group ??= { flushAt: at + GROUP_WAIT, noticeAt: -Infinity };
}

/** Alertmanager's part. It repeats a notice at the first flush that finds it over 30 s old, so every 40 s. */
function flush(memory: AlertMemory, at: number): Notice | null {
  const { group } = memory;
  if (!group || at < group.flushAt) return null;
  if (memory.state !== "firing") {
    memory.group = null;
    return "resolved";
  }
  group.flushAt = at + GROUP_INTERVAL;
  if (at - group.noticeAt <= REPEAT_INTERVAL) return null;
  group.noticeAt = at;
  return "firing";
}

function propose(recent: { memory?: AlertMemory }, view: PeerView<Settings>): AlertProposal | string {
  const { target, observed, elapsed } = view;
  const { threshold, factor } = target.openfaasAlert;
  recent.memory ??= start();
  const memory = recent.memory;
  const { now, ticks } = advance(memory.clock, elapsed);
  const value = observed.throughput ?? observed.rate ?? null;
  if (value === null) return "unknown-load";
  record(memory.completions, { now, elapsed, value, span: observed.span });
  const rate = meanAt(memory.completions, now);

  let current = view.replicas;
  for (let left = Math.min(ticks, MAX_TICKS) - 1; left >= 0; left--) {
    const at = memory.clock.tickAt - left * TICK;
    if (at % EVALUATION_PERIOD === 0) evaluate(memory, at, rate > threshold);
    const notice = flush(memory, at);
    if (!notice) continue;
    current = replicasAfter(notice, current, target.replicas, factor);
    memory.replicas = current;
  }
  const step = stepOf(target.replicas.max, factor);
  return { kind: "openfaas-alert", replicas: memory.replicas ?? current, rate, threshold, state: memory.state, step };
}

function reason({ rate, threshold, state, step, replicas }: AlertProposal): string {
  const alert = `the alert is ${state} at ${perSecond(rate)} against a threshold of ${perSecond(threshold)}`;
  return `${alert}, so ${countOf(replicas, "replica")}${state === "firing" ? `, rising by ${step} at each notice` : ""}`;
}

export const openfaasAlert: Policy<PeerTypes<Settings, AlertMemory, AlertProposal>> = {
  name: "openfaas-alert",
  summary: "OpenFaaS's own",
  settings: {
    shape: {
      openfaasAlert: schema
        .prefault({})
        .describe("Settings of the openfaas-alert policy, after OpenFaaS's own scaler."),
    },
  },
  ...asPeer(propose),
  reason,
};

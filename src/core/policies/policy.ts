// What a policy is. It owns its settings, its state, how that is stored, its guards and its wording.
import type * as z from "zod";
import type { Trace } from "../../traces/trace.ts";
import type { Situation, StepContext, TargetContext } from "../analyse.ts";
import type { Proposal, TargetDecision } from "../decision.ts";
import type { Guard, GuardWording } from "../guards.ts";
import type { TargetState } from "../state.ts";
import type { ScaledTarget } from "../target.ts";

/** A policy extends this with those of its types that it has. */
export interface PolicyTypes {
  /** The keys that it adds to a target. */
  readonly settings: object;
  /** Its state for each target: what is saved with the knowledge, what a restart forgets, and what has a file of its own. */
  readonly learned: unknown;
  readonly recent: unknown;
  readonly large: unknown;
  readonly proposal: Proposal;
}

export interface PolicyInput<Types extends PolicyTypes> extends TargetContext<ScaledTarget & Types["settings"]> {
  /** The policy's own state, which it updates in place. */
  readonly learned: Types["learned"];
  readonly recent: Types["recent"];
  /** Made when it is first asked for. */
  large(): Types["large"];
  /** Null while the load is unknown, and for a peer in a replay. */
  readonly situation: Situation | null;
  readonly context: StepContext;
}

export interface Plan<Own extends Proposal = Proposal> {
  readonly proposal: Own;
  /** The cluster's guards and the bounds come after these. */
  readonly guards: readonly Guard<string>[];
  /** The late requests a second to expect on so many replicas, to share a full cluster by. By default, the model's. */
  readonly lateOn?: ((replicas: number) => number) | undefined;
  /** Load is about to come, so the target stays awake. */
  readonly expectsLoad?: boolean;
}

/** State that is too large to save with the rest: each target has a gzipped JSON file of it, written seldom. */
export interface LargeState<State> {
  /** In the state directory. Messages call the files by this name too. */
  readonly folder: string;
  readonly version: number;
  /** Reads what `toJson` gives. */
  readonly schema: z.ZodType<State>;
  toJson(state: State): object;
  initial(): State;
  /** A new object whenever something costly has been computed, which is then saved soon. */
  checkpointOf(state: State): object | null;
  /** The file was found without the target's learned state, so what went with that must be done again. */
  dropCheckpoint(state: State): void;
  addPastLoad?(state: State, history: Trace): void;
}

export interface Policy<Types extends PolicyTypes = PolicyTypes> {
  /** A target's `policy`, and the `kind` of its proposals. */
  readonly name: Types["proposal"]["kind"];
  /** A few words for the legend of a backtest. */
  readonly summary?: string;
  readonly settings?: {
    /** A schema for each key that it adds, described for editors. Every target gets the key, so it needs a default. */
    readonly shape: z.ZodRawShape;
    /** Fills in the defaults that depend on the concurrency, which the platform may tell later. */
    withConcurrency?(given: object, concurrency: number): Types["settings"];
  };
  readonly learned?: {
    /** Where it lies in a target's entry of knowledge.json. */
    readonly key: string;
    readonly schema: z.ZodType<Types["learned"]>;
    initial(): Types["learned"];
    /** What is worth a write even while no request comes. By default, all of it. */
    significantPart?(learned: Types["learned"]): unknown;
  };
  initialRecent?(): Types["recent"];
  readonly large?: LargeState<Types["large"]>;
  /** It follows another autoscaler, so a replay runs it as its original runs: without our analysis. */
  readonly isPeer?: boolean;
  /** The policy that decides whenever `plan` returns null. */
  readonly fallback?: Policy;
  /** Called in every step. Text is the cause of a hold: "unknown-load", or one of `holdWording`. */
  plan(input: PolicyInput<Types>): Plan<Types["proposal"]> | string | null;
  /** Why the count, in a sentence. Further clauses follow after semicolons. */
  reason(proposal: Types["proposal"], decision: TargetDecision): string;
  /** The figures behind it, which only an explanation shows. */
  details?(proposal: Types["proposal"]): string[];
  /** By code, the words for the guards and the causes of a hold that only it has. */
  readonly guardWording?: GuardWording;
  readonly holdWording?: Readonly<Record<string, string>>;
}

export function largeStateOf({ name, large }: Policy, state: TargetState): unknown {
  state.large[name] ??= large?.initial();
  return state.large[name];
}

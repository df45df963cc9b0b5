// GET /targets/NAME/explain?at=SECONDS and /targets/NAME/what-if?rate=R&replicas=N
import type { TargetConfig } from "../../config/targets.ts";
import { MAX_REPLICAS } from "../../config/targets.ts";
import type { Knowledge } from "../../core/knowledge.ts";
import type { ModelSummary } from "../../core/model/summary.ts";
import { summariseModel } from "../../core/model/summary.ts";
import { emptyTable } from "../../core/model/table.ts";
import { type Answer, whatIf } from "../../core/model/what-if.ts";
import { hasPolicy } from "../../core/settings.ts";
import { createMutex, pause } from "../../util/async.ts";
import { HttpError } from "../../util/http-server.ts";
import { noSuch } from "../../util/suggest.ts";
import { monotonicSeconds, SYSTEM_CLOCK } from "../../util/time.ts";
import type { Context } from "../context.ts";
import { lookUp, whyUnexplained } from "../explain/explanation.ts";

/** Answers GET /targets/NAME/KIND?QUERY. `signal` aborts when the client has gone. */
export type TargetRoute = (target: string, query: URLSearchParams, signal: AbortSignal) => object | Promise<object>;

/** The target that a route names, or a 404. */
export function knownTarget({ targets, routings }: Context, name: string): TargetConfig {
  const target = targets.get(name);
  if (target) return routings.apply(target);
  throw new HttpError(404, noSuch("target", name, [...targets.keys()]));
}

/** Reads queue with the journal's writes, and each holds a few minutes of records. */
const MAX_EXPLANATIONS = 4;

function timeIn(query: URLSearchParams): number {
  const at = query.get("at");
  // Not the wall time: a clock that was set back would hide the latest round.
  if (at === null) return Infinity;
  if (!/^\d{1,13}(\.\d{1,20})?$/.test(at)) throw new HttpError(400, "at: expected seconds since 1970");
  return Number(at);
}

export function createExplainer(context: Context): TargetRoute {
  let running = 0;
  return async (target, query) => {
    const time = timeIn(query);
    if (running >= MAX_EXPLANATIONS) throw new HttpError(503, "the daemon is busy with other explanations; try again");
    const { journal, config, targets, dryRun } = context;
    const source = { journal, window: config.window, interval: config.interval, dryRun, now: SYSTEM_CLOCK.wall() };
    running++;
    const explanation = await lookUp(source, target, time).finally(() => running--);
    if (!explanation) throw new HttpError(404, whyUnexplained(target, [...targets.keys()]));
    return explanation;
  };
}

export interface WhatIfReply extends Answer {
  readonly target: string;
  readonly rate: number;
  readonly serviceTime: number;
  /** False if the service time is inferred from the latency. */
  readonly measured: boolean;
  readonly model: ModelSummary;
}

const MAX_RATE = 1e6;
const MAX_WAITING = 4;

function numberIn(query: URLSearchParams, key: string, hint: string, accepts: (value: number) => boolean): number {
  const value = Number(query.get(key)?.trim() || Number.NaN);
  if (!accepts(value)) throw new HttpError(400, `${key}: expected ${hint}`);
  return value;
}

/** Rests as long as it works, so that questions take half a core at most and no round waits for more than a few runs. */
async function runThrottled<Result>(
  work: Generator<void, Result>,
  asker: AbortSignal,
  stopping: AbortSignal,
): Promise<Result> {
  for (;;) {
    asker.throwIfAborted();
    const began = monotonicSeconds();
    const next = work.next();
    await pause(monotonicSeconds() - began, stopping);
    if (next.done) return next.value;
  }
}

type QuestionQueue = <Result>(work: Generator<void, Result>, asker: AbortSignal) => Promise<Result>;

/** One question at a time. One whose asker has gone, as when a slider moves on, is dropped and holds no place. */
export function createQuestionQueue(stopping: AbortSignal): QuestionQueue {
  const inTurn = createMutex();
  const askers = new Set<AbortSignal>();
  return async (work, asker) => {
    const waiting = [...askers].filter(({ aborted }) => !aborted);
    if (waiting.length >= MAX_WAITING) throw new HttpError(429, "the model is busy with other questions; ask again");
    askers.add(asker);
    return inTurn(() => runThrottled(work, asker, stopping)).finally(() => askers.delete(asker));
  };
}

export function createWhatIf(context: Context, knowledge: Knowledge): TargetRoute {
  // Not the controller's table: no decision may depend on what somebody asked, or the journal would not replay.
  const table = emptyTable();
  const enqueue = createQuestionQueue(context.stopping);
  return async (name, query, signal): Promise<WhatIfReply> => {
    const target = knownTarget(context, name);
    const rate = numberIn(query, "rate", `a number from 0 to ${MAX_RATE}`, (n) => n >= 0 && n <= MAX_RATE);
    const isCount = (n: number): boolean => Number.isInteger(n) && n >= 1 && n <= MAX_REPLICAS;
    const replicas = numberIn(query, "replicas", `a whole number from 1 to ${MAX_REPLICAS}`, isCount);
    if (!hasPolicy(target))
      throw new HttpError(409, `${target.name} is not scaled on its own load, so it has no model`);
    // A copy, since rounds go on while the question waits.
    const learned = structuredClone(knowledge.targets.get(target.name)?.learned.model);
    const model = learned && summariseModel(learned);
    if (!learned?.replica || !model)
      throw new HttpError(409, `${target.name} has no model until it has served a request`);
    const work = whatIf(table, { ...learned, replica: learned.replica }, target, { rate, replicas });
    const answer = await enqueue(work, signal);
    const measured = learned.evidence.some(({ serviceTime }) => serviceTime !== null);
    return { target: target.name, rate, ...answer, serviceTime: model.serviceTime, measured, model };
  };
}

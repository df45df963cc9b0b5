// When a rehearsal is owed, and what becomes of its finding.

import type { Objective } from "../../settings.ts";
import type { Turn } from "../situation.ts";
import { forget } from "./forecaster.ts";
import type { PredictiveKnowledge } from "./knowledge.ts";
import { play, startRehearsal } from "./rehearsal.ts";
import { differ, type Stage } from "./stage.ts";

/** A change by this factor in the premises is worth a new rehearsal, which keeps a little of what was learned. */
const NEW_PREMISES = 2;
const KEPT_ON_REHEARSAL = 0.1;

/** Seconds added to a start-up time, so that a change from 1 s to 3 s does not count as a large one. */
const STARTUP_MARGIN = 5;

export function rehearse(
  { habits, working, budget }: PredictiveKnowledge,
  stage: Stage,
  { attainment }: Objective,
  turn: Turn,
): void {
  const { startup, curves } = stage.service;
  const now = { startup: startup + STARTUP_MARGIN, patience: curves.queueing.patience, allowed: 1 - attainment };
  const { rehearsed } = habits;
  const keys = ["startup", "patience", "allowed"] as const;
  if (rehearsed && keys.some((key) => differ(rehearsed[key], now[key], NEW_PREMISES))) habits.rehearsed = null;
  if (habits.rehearsed || turn.rehearsalTicks === 0) return;
  if (!working.rehearsal) {
    working.rehearsal = startRehearsal(habits.dynamics, habits.diary, turn.interval, stage.allowed);
    if (working.rehearsal) forget(habits.dynamics, KEPT_ON_REHEARSAL);
  }
  if (working.rehearsal) {
    const finding = play(working.rehearsal, stage, turn.rehearsalTicks);
    turn.rehearsalTicks = 0;
    if (!finding) return;
    Object.assign(budget, finding);
  }
  working.rehearsal = null;
  habits.rehearsed = now;
}

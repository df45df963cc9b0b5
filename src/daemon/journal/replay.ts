// Takes each step of the journal again, from its segment's snapshot, and holds the decisions against the recorded ones.
import type { TargetDecision } from "../../core/decision.ts";
import { createKnowledge, type Knowledge } from "../../core/knowledge.ts";
import type { Settings } from "../../core/settings.ts";
import { step } from "../../core/step.ts";
import { Failure, messageOf } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { KNOWLEDGE, type Piece, pieceIn } from "./format.ts";
import { type DecisionRecord, encode, rounded, type StepRecord } from "./records.ts";
import { readParts, recordsIn, segmentPaths } from "./segments.ts";

export interface Difference {
  readonly time: number;
  readonly target: string;
  readonly recorded: TargetDecision;
  readonly replayed: TargetDecision | null;
}

export interface Replay {
  decisions: number;
  different: number;
  /** The first of them. */
  readonly differences: Difference[];
  /** What could not be replayed, and why. */
  readonly gaps: string[];
}

interface RecordedStep {
  readonly settings: Settings;
  readonly cluster: StepRecord;
  readonly records: DecisionRecord[];
}

/** One difference is carried on in the knowledge, so those after the first few tell nothing new. */
const MAX_DIFFERENCES = 20;

function restore(knowledge: Knowledge, piece: Piece): void {
  if ("shared" in piece) Object.assign(knowledge, piece.shared);
  else if (piece.known) knowledge.targets.set(piece.name, piece.known);
  else knowledge.targets.delete(piece.name);
}

function retake({ settings, cluster, records }: RecordedStep, knowledge: Knowledge, replay: Replay): void {
  const targets = new Map(records.flatMap(({ target, observation }) => (observation ? [[target, observation]] : [])));
  const { decision } = step(settings, knowledge, { ...cluster, targets });
  for (const { time, target, decision: recorded } of records) {
    const replayed = rounded(decision.targets.get(target) ?? null);
    replay.decisions++;
    if (encode(replayed) === encode(recorded)) continue;
    if (++replay.different <= MAX_DIFFERENCES) replay.differences.push({ time, target, recorded, replayed });
  }
}

/** Returns why it could not go on to the end, if so. */
async function replaySegment(path: string, release: string, replay: Replay): Promise<string | null> {
  const knowledge = createKnowledge();
  let hasSnapshot = false;
  let settings: Settings | null = null;
  let current: RecordedStep | null = null;
  for await (const part of readParts(path)) {
    if (part.kind === KNOWLEDGE && hasSnapshot) restore(knowledge, pieceIn(part));
    for (const record of recordsIn(part, path)) {
      if (record.kind === "gap") return record.text;
      if (record.kind === "snapshot") {
        if (record.release !== release)
          return `${path}: only release ${quote(record.release)}, which wrote it, can replay it`;
        hasSnapshot = true;
      } else if (record.kind === "settings") settings = record.settings;
      else if (record.kind === "step") {
        if (!hasSnapshot || !settings) return `${path}: its snapshot was lost`;
        current = { settings, cluster: record, records: [] };
      } else if (record.kind === "decision") current?.records.push(record);
      if (current && current.records.length === current.settings.targets.length) {
        retake(current, knowledge, replay);
        current = null;
      }
    }
  }
  return null;
}

export async function replayJournal(directory: string, release: string): Promise<Replay> {
  const replay: Replay = { decisions: 0, different: 0, differences: [], gaps: [] };
  for (const path of await segmentPaths(directory)) {
    const gap = await replaySegment(path, release, replay).catch((error: unknown) => {
      if (error instanceof Failure) throw error;
      return `${path}: its snapshot is damaged, or from another build or a newer Node (${messageOf(error)})`;
    });
    if (gap) replay.gaps.push(gap);
  }
  return replay;
}

import type { TargetSettings } from "../../../core/settings.ts";
import type { Course } from "../scenario.ts";

/** Times are seconds from the start of the scored part. */
export interface Outage {
  /** Counted from 1. */
  readonly node: number;
  readonly from: number;
  readonly to: number;
}

export interface Site {
  readonly nodes: number;
  /** The replicas that all nodes hold together. */
  readonly replicas: number;
  readonly outages: readonly Outage[];
}

/** Several targets on one cluster. The courses have the same start, duration, interval and window. */
export interface ClusterScenario {
  readonly site: Site;
  readonly courses: readonly [Course, ...Course[]];
  /** Group members and background targets. They take room, and have no load of their own. */
  readonly followers: readonly TargetSettings[];
}

/** Under `first-come` the step knows no limit, so each target asks as if it were alone. */
export const ARRANGEMENTS = ["shared", "first-come"] as const;
export type Arrangement = (typeof ARRANGEMENTS)[number];

/** Moves a course in time, history and all, and cuts it to `duration`. */
function moved(course: Course, start: number, duration: number): Course {
  const { history, load, demand } = course;
  const kept = Array.from(load.times).findLastIndex((time) => time < duration) + 1;
  const cut = ({ times, values }: Course["load"]): Course["load"] => ({
    times: Float64Array.from(times).slice(0, kept),
    values: Float64Array.from(values).slice(0, kept),
  });
  const times = history.times.map((time) => time + start - course.start);
  return { ...course, start, duration, history: { ...history, times }, load: cut(load), demand: demand && cut(demand) };
}

/** Traces of different dates all begin when the first does, and end with the shortest. */
export function sideBySide([first, ...rest]: ClusterScenario["courses"]): ClusterScenario["courses"] {
  const duration = Math.min(first.duration, ...rest.map((course) => course.duration));
  return [moved(first, first.start, duration), ...rest.map((course) => moved(course, first.start, duration))];
}

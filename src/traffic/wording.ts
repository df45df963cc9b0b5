// A run of vehicles in words.
import { formatDuration, formatShare } from "../util/format.ts";
import type { Progress, VehicleResult } from "./drive.ts";

const time = (seconds: number | null): string => (seconds === null ? "unknown" : formatDuration(seconds));

export function progressWords({ vehicles, recentLatency }: Progress): string {
  return `${vehicles} driving, ${recentLatency === null ? "no replies" : formatDuration(recentLatency)}`;
}

export function resultRows(result: VehicleResult, objective: number): [string, string][] {
  return [
    ["sent", String(result.sent)],
    ["answered", String(result.answered)],
    ["unanswered", String(result.unanswered)],
    [`late (over ${formatDuration(objective)})`, result.lateShare === null ? "unknown" : formatShare(result.lateShare)],
    ["mean roundtrip", time(result.meanLatency)],
    ...Object.entries(result.percentiles).map(([name, value]): [string, string] => [`${name} roundtrip`, time(value)]),
    ["longest roundtrip", time(result.maxLatency)],
  ];
}

/** What a reader must know before trusting the figures. */
export function caveatsOf({ answered, unanswered, generator }: VehicleResult): string[] {
  const caveats = [];
  if (unanswered > 0 && answered === 0) {
    caveats.push(
      "nothing was answered; check that a gatherer runs on this broker and that its ACL allows traffic/vehicles/#",
    );
  }
  if (generator.bottleneck) {
    caveats.push(
      `the generator was the bottleneck, so the figures do not show the cluster's limit: statuses went out ` +
        `${time(generator.meanDelay)} late on average, and 1 % over ${time(generator.p99Delay)} late; ` +
        "lower the load, or send it from a less busy machine or from several",
    );
  }
  return caveats;
}

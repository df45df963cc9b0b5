// Whether a cluster holds its load, and what that answer rests on.
import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import type { ArrangementReport, ClusterReport } from "../report.ts";
import { MIN_REQUESTS } from "../scenario.ts";
import { learnedCaveat, listOf, scaleText } from "./inputs.ts";
import { doubtText } from "./seeds.ts";

type Target = ClusterReport["targets"][number];

const DAY = 86400;
const isBusy = ({ load }: Target): boolean => load.meanRate * load.duration >= MIN_REQUESTS;
const namesOf = (targets: readonly { readonly name: string }[]): string => listOf(targets.map(({ name }) => name));
const missesIn = (run: ArrangementReport | null | undefined) => run?.targets.filter(({ holds }) => !holds) ?? [];

/** Those whose service time is made up, which leaves the answer open. */
const unknownIn = ({ targets }: ClusterReport): Target[] =>
  targets.filter((target) => "--service-time" in target.assumed && isBusy(target));

/** "1.5 times the load", "the load", or for factors that differ "the scaled load". */
export function loadText({ targets }: ClusterReport): string {
  const [scale = 1, ...others] = new Set(targets.filter(isBusy).map(({ load }) => load.scale));
  if (others.length > 0) return "the scaled load";
  return scale === 1 ? "the load" : `${scaleText(scale)} the load`;
}

/** Whether the load fits on a node fewer, and that made no request late. */
function hasNodeToSpare({
  cluster: { nodes, replicas },
  arrangements: [shared],
  nodeLost,
  peakNeed,
}: ClusterReport): boolean {
  if (!shared || !nodeLost) return false;
  return nodeLost.weightedLate <= shared.weightedLate && peakNeed <= replicas - Math.ceil(replicas / nodes);
}

function findingOf(report: ClusterReport): [word: string, finding: string] {
  const { cluster, answer, arrangements } = report;
  const [nodes, s] = [countOf(cluster.nodes, "node"), cluster.nodes === 1 ? "s" : ""];
  const failures =
    cluster.failures.length > 0 ? ` through the ${cluster.failures.length > 1 ? "failures" : "failure"}` : "";
  const load = `${loadText(report)}${failures}`;
  const misses = missesIn(arrangements[0]);
  const who = `${namesOf(misses)} ${misses.length > 1 ? "miss their objectives" : "misses its objective"}`;
  const room = `${nodes} have room for ${load}, even with one node lost`;
  const isDoubtful = [answer.holds, answer.holds === "yes" && answer.withNodeLost].includes("depends");
  const isShown = [report.seeds.shared, report.seeds.nodeLost].some((check) => check?.result === "differs");
  const depends = `${isShown ? "depends" : "may depend"} on the seed`;
  if (isDoubtful && hasNodeToSpare(report))
    return ["Enough nodes", `${room}, but whether every objective is held ${depends}`];
  if (answer.holds === "depends") return ["Too close to call", `whether ${nodes} hold${s} ${load} ${depends}`];
  if (answer.holds === "no") {
    const isBlocked = report.targets.filter(({ obstacle }) => obstacle).length === misses.length;
    if (isBlocked) return ["No, and more nodes alone would not help", `on ${nodes} at ${load}, ${who}`];
    return ["No", `${nodes} do${s && "es"} not hold ${load}, since ${who}`];
  }
  const holding = `${nodes} hold${s} ${load}`;
  switch (answer.withNodeLost) {
    case null:
      return ["Yes", holding];
    case "yes":
      return ["Yes", `${holding}, even with one node lost`];
    case "no":
      return ["Yes, but with no node to spare", `${holding}, and with one node lost the objective is missed`];
    case "depends":
      return ["Yes", `${holding}, but with one node lost it is too close to call`];
  }
}

/** The answer in one sentence. */
export function clusterAnswer(report: ClusterReport): string {
  const [word, finding] = findingOf(report);
  const unknown = unknownIn(report);
  if (unknown.length === 0) return `${word}: ${finding}.`;
  const flags = unknown.map(({ name }) => `--service-time ${name}=TIME`).join(" ");
  return `Cannot tell without the service time of ${namesOf(unknown)}: add --url with a running daemon's address, or ${flags}. On an assumed one, ${finding}.`;
}

function seedDoubts({ seeds, answer }: ClusterReport): string[] {
  const [lead, check] = answer.holds === "yes" ? ["With one node lost, the", seeds.nodeLost] : ["The", seeds.shared];
  return check && check.result !== "stable" ? [`${lead} cluster ${doubtText(check, true)}.`] : [];
}

function obstacleOf({ name, obstacle, replicas, plant }: Target): string[] {
  const lead = `More nodes alone would not help ${name}`;
  switch (obstacle?.cause) {
    case undefined:
      return [];
    case "service-time": {
      const failing = plant.failureShare ? `, and ${formatShare(plant.failureShare)} fail (--failures)` : "";
      return [`${lead}: ${formatShare(obstacle.lateShare)} of its requests are late without having queued${failing}.`];
    }
    case "maximum":
      return [`${lead}: its peak needs ${obstacle.replicas} replicas, and its replicas.max is ${replicas.max}.`];
    case "policy":
      return [
        `${lead}: it misses on a cluster without a limit too. Replay it alone, with --target ${name} in place of --nodes, to find the replicas.min that holds.`,
      ];
  }
}

function roomOf(report: ClusterReport): string[] {
  const { cluster, answer, arrangements, nodeLost, targets, peakNeed } = report;
  const [shared] = arrangements;
  const isShort =
    (peakNeed > cluster.replicas && answer.holds !== "yes") ||
    missesIn(shared).some(({ name }) => !targets.find((target) => target.name === name)?.obstacle);
  const need = `At the peak the targets need about ${countOf(peakNeed, "replica")}, and there is room for ${cluster.replicas}`;
  const enough = Math.ceil((peakNeed * cluster.nodes) / cluster.replicas);
  const more = (least: number): string =>
    cluster.sizedBy === "capacity" ? "raise capacity.replicas" : `try --nodes ${Math.max(cluster.nodes + 1, least)}`;
  if (isShort) return [`${need}; ${more(enough)}.`];
  if (answer.holds !== "yes" || answer.withNodeLost !== "no") return [`${need}.`];
  const late = missesIn(nodeLost).map(({ name, lateShare }) => `${name} is ${formatShare(lateShare)} late`);
  const loss = nodeLost ? listOf(late) : cluster.nodes === 1 ? "nothing is left" : "the minimums do not fit";
  return [`${need}. With one node lost ${loss}; ${more(enough + 1)}.`];
}

function sizeCaveat({ cluster: { nodes, replicas, sizedBy, hasDiscovery } }: ClusterReport): string[] {
  const each = countOf(Number(formatNumber(replicas / nodes)), "replica");
  const size = {
    flag: [],
    capacity: `The room is the config's capacity.replicas, whatever --nodes says; for other nodes, give --replicas-per-node.`,
    reservations: `A node holds ${each}: as many of the largest reservation as fit on the daemon's nodes, on average.`,
    assumption: `This assumes that a node holds ${each}, on a Pi's four cores; give yours with --replicas-per-node.`,
  }[sizedBy];
  const discovery = "Targets that only `discovery` finds are left out; list them in the config to count them.";
  return [size, hasDiscovery ? discovery : []].flat();
}

/** Peaks that differ by less may be one and the same, seen twice. */
const BUSIER = 1.25;
/** Seconds. Loads on the same clock times begin closer than this. */
const SAME_START = 300;

function periodCaveats({ cluster: { duration }, targets }: ClusterReport): string[] {
  const unseen = targets.filter(({ load }) => load.filled >= duration && load.peakRate === 0);
  const seen = targets.filter((target) => !unseen.includes(target));
  const [newest, busier] = [
    seen.filter(({ load }) => load.history === 0 && load.filled === 0),
    seen.filter(({ load }) => load.earlierPeakRate > BUSIER * load.peakRate),
  ];
  const starts = targets.map(({ load }) => load.start);
  const peaks = busier.map(({ name, load }) => `${name} reached ${formatNumber(load.earlierPeakRate)}/s`);
  return [
    unseen.length > 0 &&
      `No load of ${namesOf(unseen)} is known, so none is replayed; check \`metrics\`, or give a --trace.`,
    Math.max(...starts) - Math.min(...starts) > SAME_START &&
      "The loads are of different dates, and are replayed as if they began together.",
    duration < DAY && `Only ${formatDuration(duration)} of load was replayed, which may miss the day's peak.`,
    newest.length > 0 &&
      newest.length < seen.length &&
      `The replay begins where the history of ${namesOf(newest)} does. With an earlier --from, the mean rate stands in before that.`,
    busier.length > 0 && `It was busier before the replay: ${listOf(peaks)}. An earlier --from takes that in.`,
  ].filter((text) => text !== false);
}

function sharingOf({ arrangements: [shared, firstCome] }: ClusterReport): string[] {
  if (!shared || !firstCome || shared.weightedLate === firstCome.weightedLate) return [];
  return [
    `Weighted by priority, ${formatNumber(shared.weightedLate)} requests are late when the cluster is shared, and ${formatNumber(firstCome.weightedLate)} under first come, first served.`,
  ];
}

/** A paragraph each, the answer first. */
export function clusterVerdicts(report: ClusterReport): string[] {
  const period = periodCaveats(report);
  return [
    clusterAnswer(report),
    ...seedDoubts(report),
    ...report.targets.flatMap(obstacleOf),
    ...roomOf(report),
    ...sizeCaveat(report),
    ...(period.length > 0 ? [period.join(" ")] : []),
    ...report.targets.flatMap((target) => learnedCaveat(target, target.name)),
    ...sharingOf(report),
  ];
}

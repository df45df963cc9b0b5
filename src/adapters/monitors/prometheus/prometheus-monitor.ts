import { batched, createMutex } from "../../../util/async.ts";
import { Failure } from "../../../util/errors.ts";
import type { Endpoint } from "../../../util/http-client.ts";
import { SYSTEM_CLOCK } from "../../../util/time.ts";
import { UNKNOWN } from "../assess.ts";
import type { Monitor, MonitorContext, MonitoredTarget, Reading } from "../monitor.ts";
import type { Namespaces } from "../namespaces.ts";
import { NODE_SERIES, type NodeHealth, nodesIn } from "../node-health.ts";
import { candidatesOf, type Selection } from "../presets.ts";
import { type Client, clientOf, duration, expand, type Query, sampleOf, selector } from "./client.ts";
import { askForOne, queriesOf, readCustom, titleOf, usesPreset, withCustom } from "./custom-queries.ts";
import { arrivalRateQuery, calibrateInPromql, historyInPromql, reachOf } from "./history.ts";
import { pastTraffic } from "./past-traffic.ts";
import { type Moment, PresetReader, sparseScrapeNotice } from "./preset-reader.ts";

const CLOCK_SET_BACK =
  "Prometheus holds samples from its own future, so the load is unknown; correct its clock, and restart it if it goes on refusing samples";

/** The time by the server's clock, which may differ from ours. */
export async function timeAt(client: Client): Promise<number> {
  return (
    (await client.ask({ promql: "time()", title: "the query for its time" })).points[0]?.value ?? SYSTEM_CLOCK.wall()
  );
}

/** Null if the server's clock was set back, so that its "now" is a replay. */
async function momentOf(client: Client, window: number): Promise<Moment | null> {
  const now = await timeAt(client);
  const promql = `label_replace(count(count_over_time(up[${duration(window)}])), "samples", "ahead", "", "")`;
  const { points } = await client.ask({ promql, title: "the query for its future", time: now + 2 * window });
  return points.some(({ labels }) => labels.samples === "ahead") ? null : { client, now };
}

/** One query for all nodes. A plain selector alone would give values of up to five minutes ago. */
async function readNodes({ client, now }: Moment, window: number): Promise<NodeHealth[]> {
  const promql = `${NODE_SERIES} and ignoring (flag) count_over_time(node_up[${duration(window)}])`;
  return nodesIn((await client.ask({ promql, title: "the nodes' query", time: now })).points.map(sampleOf));
}

/** The selection with only the target's own names, going by the series that there have been in the last day. */
async function ownSeries(client: Client, selection: Selection, namespaces: Namespaces): Promise<Selection> {
  const { filter, preset } = selection;
  if (!filter || !selection.isAmbiguous) return selection;
  const seen = [];
  for (const name of [preset.listing ?? [], preset.arrivals].flat()) {
    const promql = `count by (${filter.label}) (count_over_time(${selector(name, selection)}[1d]))`;
    const { points } = await client.ask({ promql, title: "the query for the function's names" });
    seen.push(...points.map(({ labels }) => ({ name, labels })));
  }
  return namespaces.own(selection, seen);
}

interface LookBack {
  /** For messages, such as "the calibration". */
  readonly purpose: string;
  readonly seconds: number;
}

/** A target's load as a query for one series, and the seconds of the past in which that can have values. */
interface LoadQuery extends Query {
  readonly reach: number;
}

export function createPrometheusMonitor(server: Endpoint, context: MonitorContext): Monitor {
  const { window, namespace } = context;
  const inTurn = createMutex();
  const presets = new PresetReader(context);
  const present = batched(([client]: readonly [Client, ...Client[]]) => momentOf(client, window));

  async function read(target: MonitoredTarget, client: Client): Promise<Reading> {
    const moment = await present(client);
    if (!moment) return { ...UNKNOWN, notices: [CLOCK_SET_BACK] };
    const [preset, custom] = await Promise.all([
      usesPreset(target) ? presets.read(target, moment) : { traffic: UNKNOWN, notices: [] },
      Promise.all(queriesOf(target).map(([name, promql]) => readCustom(client.ask, name, expand(promql, window)))),
    ]);
    return withCustom(preset, custom, window);
  }

  function ownCandidates(target: Parameters<typeof candidatesOf>[0], client: Client): Promise<Selection[]> {
    return Promise.all(candidatesOf(target, namespace).map((one) => ownSeries(client, one, presets.namespaces)));
  }

  async function loadQuery(
    target: MonitoredTarget,
    client: Client,
    { purpose, seconds }: LookBack,
  ): Promise<LoadQuery> {
    const custom = target.metrics.queries?.rate;
    if (custom === undefined) {
      const candidates = await ownCandidates(target, client);
      const reach = await reachOf(client, candidates, seconds, window);
      return {
        promql: await arrivalRateQuery(client.ask, candidates, Math.min(seconds, reach), window),
        title: purpose,
        reach,
      };
    }
    const rate = expand(custom, window);
    const { type } = await askForOne(client.ask, "rate", rate);
    // A subquery takes no scalar. sum() joins a series whose labels changed over time. The line break ends a comment.
    return {
      promql: `${type === "scalar" ? "vector" : "sum"}(${rate}\n)`,
      title: `${purpose} of ${titleOf("rate")}`,
      reach: Infinity,
    };
  }

  /** Months of samples that lie too far apart would otherwise pass for no history. */
  async function refuseSparseScrapes(target: MonitoredTarget, client: Client): Promise<void> {
    if (target.metrics.queries?.rate !== undefined) return;
    const sparse = candidatesOf(target, namespace).map((selection) => sparseScrapeNotice(selection, window));
    const { notices } = await presets.read(target, { client, now: await timeAt(client) });
    const notice = notices.find(({ text }) => sparse.includes(text));
    if (notice) throw new Failure(notice.text);
  }

  function lookBack<Past>(
    target: MonitoredTarget,
    how: LookBack,
    client: Client,
    describe: (load: LoadQuery) => Promise<Past | null>,
  ): Promise<Past | null> {
    return inTurn(async () => {
      const past = await describe(await loadQuery(target, client, how));
      if (!past) await refuseSparseScrapes(target, client);
      return past;
    });
  }

  return {
    read: (target, signal) => read(target, clientOf(server, signal)),
    async nodes(_, signal) {
      const moment = await present(clientOf(server, signal));
      return moment ? readNodes(moment, window) : [];
    },
    calibrate(target, seconds, signal) {
      const client = clientOf(server, signal);
      return lookBack(target, { purpose: "the calibration", seconds }, client, (load) =>
        calibrateInPromql(client.ask, load, Math.min(seconds, load.reach), window),
      );
    },
    history(target, range, signal) {
      const client = clientOf(server, signal);
      const how = { purpose: "the history", seconds: Math.max(window, SYSTEM_CLOCK.wall() - range.from) };
      return lookBack(target, how, client, (load) => historyInPromql(client, load, range, window));
    },
    pastTraffic(target, seconds, signal) {
      const client = clientOf(server, signal);
      return inTurn(async () => {
        const to = await timeAt(client);
        const candidates = await ownCandidates(target, client);
        const counting = target.metrics.preset
          ? await ownCandidates({ name: target.name, metrics: {} }, client)
          : candidates;
        return pastTraffic(client, { target, candidates, counting, range: { from: to - seconds, to } });
      });
    },
    forget: async (name) => presets.forget(name),
    close: () => Promise.resolve(),
  };
}

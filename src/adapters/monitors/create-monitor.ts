import { Failure } from "../../util/errors.ts";
import type { PlatformSettings } from "../platforms/platform.ts";
import type { Monitor, MonitorContext, MonitoredTarget, MonitorSettings } from "./monitor.ts";
import { createPrometheusMonitor } from "./prometheus/prometheus-monitor.ts";
import { createQueueMonitor } from "./queue/queue-monitor.ts";
import { createScrapeMonitor } from "./scrape/scrape-monitor.ts";

const MONITORS = { prometheus: createPrometheusMonitor, scrape: createScrapeMonitor };

/** The monitor that the settings ask for. It touches neither the network nor the disk until it is used. */
export function createMonitor(settings: MonitorSettings, context: MonitorContext): Monitor {
  return MONITORS[settings.type](settings, context);
}

/** The keys of a config that a monitor depends on. */
interface MonitorConfig extends Pick<MonitorContext, "window" | "interval"> {
  readonly state: { readonly directory: string };
  readonly platform?: PlatformSettings;
}

/** Reads a target that names a queue from that, and any other as `settings` say. */
export function monitorFor({ window, interval, state, platform }: MonitorConfig, settings?: MonitorSettings): Monitor {
  const context = { window, interval, stateDirectory: state.directory, namespace: platform?.namespace };
  const main = settings ? createMonitor(settings, context) : NO_MONITOR;
  const queues = createQueueMonitor(settings, context);
  const of = ({ metrics }: MonitoredTarget): Monitor => (metrics.queue ? queues : main);
  const { pastTraffic } = main;
  return {
    ...main,
    read: (target, signal) => of(target).read(target, signal),
    calibrate: (target, seconds, signal) => of(target).calibrate(target, seconds, signal),
    history: (target, range, signal) => of(target).history(target, range, signal),
    pastTraffic: pastTraffic && (async (target, ...rest) => (target.metrics.queue ? [] : pastTraffic(target, ...rest))),
    async forget(name) {
      await main.forget?.(name);
      await queues.forget?.(name);
    },
    close: () => main.close().finally(() => queues.close()),
  };
}

/** Lets a dry run try the platform before there are metrics to read. */
const NO_MONITOR: Monitor = {
  read: () => Promise.reject(new Failure("the config has no `monitor`, so the load is unknown; add one, and restart")),
  calibrate: async () => null,
  history: async () => null,
  close: async () => {},
};

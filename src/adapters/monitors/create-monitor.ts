import { Failure } from "../../util/errors.ts";
import type { PlatformSettings } from "../platforms/platform.ts";
import type { Monitor, MonitorContext, MonitorSettings } from "./monitor.ts";
import { createPrometheusMonitor } from "./prometheus/prometheus-monitor.ts";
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

export function monitorFor({ window, interval, state, platform }: MonitorConfig, settings: MonitorSettings): Monitor {
  return createMonitor(settings, { window, interval, stateDirectory: state.directory, namespace: platform?.namespace });
}

/** Lets a dry run try the platform before there are metrics to read. */
export const NO_MONITOR: Monitor = {
  read: () => Promise.reject(new Failure("the config has no `monitor`, so the load is unknown; add one, and restart")),
  calibrate: async () => null,
  history: async () => null,
  close: async () => {},
};

import type { Config } from "../config/config.ts";
import { createMonitor } from "../monitors/create-monitor.ts";
import type { Monitor, MonitorSettings } from "../monitors/monitor.ts";
import { Failure } from "../support/errors.ts";

export function monitorFor({ window, interval, state, platform }: Config, settings: MonitorSettings): Monitor {
  const namespace = platform?.type === "openfaas" ? platform.namespace : undefined;
  return createMonitor(settings, { window, interval, stateDirectory: state.directory, namespace });
}

/** Lets a dry run try the platform before there are metrics to read. */
export const NO_MONITOR: Monitor = {
  read: () => Promise.reject(new Failure("the config has no `monitor`, so the load is unknown; add one, and restart")),
  calibrate: async () => null,
  history: async () => null,
  close: async () => {},
};

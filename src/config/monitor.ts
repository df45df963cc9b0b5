import { createMonitor } from "../monitors/create-monitor.ts";
import type { Monitor, MonitorSettings } from "../monitors/monitor.ts";
import type { Config } from "./config.ts";

export function monitorFor({ window, interval, state, platform }: Config, settings: MonitorSettings): Monitor {
  const namespace = platform?.type === "openfaas" ? platform.namespace : undefined;
  return createMonitor(settings, { window, interval, stateDirectory: state.directory, namespace });
}

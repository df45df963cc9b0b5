import { createMonitor } from "../adapters/monitors/create-monitor.ts";
import type { Monitor, MonitorSettings } from "../adapters/monitors/monitor.ts";
import type { Config } from "./config.ts";

export function monitorFor({ window, interval, state, platform }: Config, settings: MonitorSettings): Monitor {
  const namespace = platform?.type === "openfaas" ? platform.namespace : undefined;
  return createMonitor(settings, { window, interval, stateDirectory: state.directory, namespace });
}

import type { Monitor, MonitorContext, MonitorSettings } from "./monitor.ts";
import { createPrometheusMonitor } from "./prometheus/prometheus-monitor.ts";
import { createScrapeMonitor } from "./scrape/scrape-monitor.ts";

/** The monitor that the settings ask for. It touches neither the network nor the disk until it is used. */
export function createMonitor(settings: MonitorSettings, context: MonitorContext): Monitor {
  switch (settings.type) {
    case "prometheus":
      return createPrometheusMonitor(settings, context);
    case "scrape":
      return createScrapeMonitor(settings, context);
  }
}

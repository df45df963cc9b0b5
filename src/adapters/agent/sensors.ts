import type { Host } from "./host.ts";
import type { Readings } from "./report.ts";
import { Throttling } from "./throttling.ts";

const THERMOMETER = "sys/class/thermal/thermal_zone0/temp";

/** For a computer that stands in for a cluster. A laptop at 80 °C is at work, and not throttled as a Pi would be. */
export function withoutThermometer(host: Host): Host {
  return { ...host, read: (path) => (path === THERMOMETER ? null : host.read(path)) };
}

// In a container these files still describe the host, which is what we want.

interface CpuTicks {
  readonly idle: number;
  readonly total: number;
}

function share(value: number): number {
  return Math.round(Math.min(1, Math.max(0, value)) * 1e4) / 1e4;
}

function cpuTicks(host: Host): CpuTicks | null {
  // The fields after the eighth count guests' time, which the first two already include.
  const fields = /^cpu((?: +\d+){4,8})/.exec(host.read("proc/stat") ?? "")?.[1];
  if (!fields) return null;
  const ticks = fields.trim().split(/ +/).map(Number);
  const [, , , idle = 0, iowait = 0] = ticks;
  return { idle: idle + iowait, total: ticks.reduce((sum, count) => sum + count) };
}

function cpuBetween(before: CpuTicks | null, after: CpuTicks | null): number | null {
  if (!before || !after || after.total <= before.total) return null;
  return share(1 - (after.idle - before.idle) / (after.total - before.total));
}

function cores(host: Host): number | null {
  return host.read("proc/stat")?.match(/^cpu\d+ /gm)?.length ?? null;
}

function memory(host: Host): Pick<Readings, "memory" | "totalMemory"> {
  const text = host.read("proc/meminfo") ?? "";
  const total = Number(/^MemTotal: +(\d+)/m.exec(text)?.[1]);
  const available = Number(/^MemAvailable: +(\d+)/m.exec(text)?.[1]);
  if (!(total > 0)) return { memory: null, totalMemory: null };
  return { memory: available >= 0 ? share(1 - available / total) : null, totalMemory: 1024 * total };
}

function memoryCgroup(host: Host): boolean | null {
  const controllers = host.read("sys/fs/cgroup/cgroup.controllers");
  if (controllers !== null) return controllers.split(/\s+/).includes("memory");
  // Version 1 has a directory for each controller.
  const directories = host.list("sys/fs/cgroup");
  return directories.length > 0 ? directories.includes("memory") : null;
}

function temperature(host: Host): number | null {
  const celsius = Number.parseInt(host.read(THERMOMETER) ?? "", 10) / 1000;
  // A zone without a sensor reads as 0 or as absolute zero.
  return celsius !== 0 && celsius > -100 && celsius < 200 ? celsius : null;
}

/** Each call reads the host. CPU use covers the time since the previous call, so the first has none. */
export function sensorsOf(host: Host, throttling = new Throttling(host)): () => Promise<Readings> {
  let ticks: CpuTicks | null = null;
  return async () => {
    const before = ticks;
    ticks = cpuTicks(host);
    return {
      cpu: cpuBetween(before, ticks),
      cores: cores(host),
      ...memory(host),
      memoryCgroup: memoryCgroup(host),
      temperature: temperature(host),
      ...(await throttling.read()),
    };
  };
}

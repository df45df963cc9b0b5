/** Three significant digits, but never an exponent or a lost whole digit: 0.0421, 12.5, 6035. */
export function formatNumber(value: number): string {
  if (Math.abs(value) < 1e-6) return "0";
  return String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** Seconds in the unit that a person would choose: 250 ms, 20 s, 5 min, 90 days. */
export function formatDuration(seconds: number): string {
  if (seconds > 0 && seconds < 1) return `${formatNumber(seconds * 1000)} ms`;
  if (seconds < 120) return `${formatNumber(seconds)} s`;
  if (seconds < 3600) return `${formatNumber(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${formatNumber(seconds / 3600)} h`;
  return `${formatNumber(seconds / 86400)} days`;
}

/** 64 KiB, 1.5 MiB, 2 GiB. */
export function formatBytes(bytes: number): string {
  if (bytes >= 2 ** 30) return `${formatNumber(bytes / 2 ** 30)} GiB`;
  return bytes < 2 ** 20 ? `${formatNumber(bytes / 1024)} KiB` : `${formatNumber(bytes / 2 ** 20)} MiB`;
}

export function formatShare(share: number): string {
  return `${formatNumber(100 * share)} %`;
}

/** `countOf(1, "replica")` is "1 replica", `countOf(3, "replica")` is "3 replicas". */
export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Outside text made fit for a message: quoted, on one line, free of control characters, and short. */
export function quote(text: string, limit = 80): string {
  return JSON.stringify(text.length > limit ? `${text.slice(0, limit)}…` : text);
}

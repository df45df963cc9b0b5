// The parts of a report's page, which needs nothing else: no script, and charts as inline SVG.
import { type Chart, escaped, type Line, lineChart } from "../../../util/line-chart.ts";

const STYLE = `
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin-top: 2rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem } dt { color: #666 } dd { margin: 0; overflow-wrap: anywhere }
.wide { overflow-x: auto } svg { display: block; margin: .5rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #ddd; text-align: right } tr > :first-child { text-align: left; padding-left: 0 }
code { white-space: nowrap } .missed { color: #b3400a } small { color: #666 }`;

/** With its value. A line must not break at its hyphens. */
const FLAG = /(?<!\S)--[a-z-]+ \S+/g;
const PLOT = { width: 800, height: 150 };
const TIME_UNITS = [
  ["days", 86400],
  ["hours", 3600],
  ["minutes", 60],
] as const;

export const tag = (name: string, text: string): string => `<${name}>${escaped(text)}</${name}>`;
const wide = (markup: string): string => `<div class="wide">${markup}</div>`;

export function table(
  [heading = [], ...rows]: readonly string[][],
  isMissed: (row: number) => boolean = () => false,
): string {
  const cells = (name: string, row: readonly string[]): string => row.map((cell) => tag(name, cell)).join("");
  const body = rows.map((row, i) => `<tr${isMissed(i) ? ' class="missed"' : ""}>${cells("td", row)}</tr>`);
  return wide(`<table><tr>${cells("th", heading)}</tr>\n${body.join("\n")}</table>`);
}

export function runningTotals(values: readonly number[]): number[] {
  let total = 0;
  return values.map((value) => {
    total += value;
    return total;
  });
}

/** Draws series with a point for each `step` seconds, on one time axis. */
export function plotter(duration: number, step: number) {
  const [unit, seconds] = TIME_UNITS.find(([, length]) => duration > 3 * length) ?? ["seconds", 1];
  const line = (name: string, values: readonly (number | null)[]): Line => ({
    name,
    points: values.map((y, i) => ({ x: Math.min(duration, (i + 1) * step) / seconds, y })),
  });
  const chart = (title: string, y: Chart["y"], lines: Line[], height = PLOT.height): string =>
    wide(lineChart({ title, x: { label: unit, end: duration / seconds }, y, lines, plot: { ...PLOT, height } }));
  return { line, chart };
}

export function definitions(rows: readonly [string, string][]): string {
  const entries = rows.map(
    ([label, value]) => `${tag("dt", label)}<dd>${escaped(value).replace(FLAG, "<code>$&</code>")}</dd>`,
  );
  return `<dl>${entries.join("\n")}</dl>`;
}

export function htmlPage(title: string, body: readonly string[]): string {
  return [
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    tag("title", title),
    `<style>${STYLE}</style>`,
    tag("h1", title),
    ...body,
    "</html>\n",
  ].join("\n");
}

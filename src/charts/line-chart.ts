import { categoryScale, linearScale, logScale, needsLogScale, type Scale } from "./scale.ts";

export interface Point {
  readonly x: number;
  /** Null leaves a gap. */
  readonly y: number | null;
  /** Drawn as a cross, which the chart's `note` explains. */
  readonly flagged?: boolean;
}

export interface Line {
  readonly name: string;
  readonly points: readonly Point[];
}

export interface Chart {
  readonly title: string;
  /** With `categories`, a point's x is an index into them. */
  readonly x: { readonly label: string; readonly categories?: readonly string[] | undefined };
  /** The axis begins at zero, or is logarithmic where the values call for it. */
  readonly y: { readonly label: string };
  readonly lines: readonly Line[];
  readonly note?: string | undefined;
}

/** Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for its faint yellow. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888"];
const DASHES = ["none", "6 3", "2 2"];
const PLOT = { left: 72, top: 40, width: 460, height: 260 };
const [RIGHT, BOTTOM] = [PLOT.left + PLOT.width, PLOT.top + PLOT.height];
const LEGEND_ROW = 18;
/** Generous for a 12 px sans-serif, since text cannot be measured here. */
const CHARACTER_WIDTH = 7.5;
/** More dots than this would run together. */
const MOST_DOTS = 40;

const px = (value: number): number => Math.round(value * 10) / 10;

function escaped(content: string): string {
  return content.replace(/[\p{Cc}\ufffe\uffff]/gu, " ").replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function text(x: number, y: number, content: string, attributes = ""): string {
  return `<text x="${px(x)}" y="${px(y)}"${attributes && ` ${attributes}`}>${escaped(content)}</text>`;
}

const xOf = (scale: Scale, value: number): number => px(PLOT.left + PLOT.width * scale.at(value));
const yOf = (scale: Scale, value: number): number => px(BOTTOM - PLOT.height * scale.at(value));

function axes(x: Scale, y: Scale): string[] {
  const grid = [
    ...x.ticks.map(({ value }) => `M${xOf(x, value)} ${PLOT.top}V${BOTTOM + 4}`),
    ...y.ticks.map(({ value }) => `M${PLOT.left - 4} ${yOf(y, value)}H${RIGHT}`),
  ];
  return [
    `<path d="${grid.join("")}" stroke="#e2e2e2"/>`,
    `<path d="M${PLOT.left} ${PLOT.top}V${BOTTOM}H${RIGHT}" fill="none" stroke="#444"/>`,
    ...x.ticks.map(({ value, label }) => text(xOf(x, value), BOTTOM + 18, label, 'text-anchor="middle"')),
    ...y.ticks.map(({ value, label }) => text(PLOT.left - 8, yOf(y, value) + 4, label, 'text-anchor="end"')),
  ];
}

function drawLine({ name, points }: Line, index: number, xScale: Scale, yScale: Scale): string[] {
  const path = { line: "", dots: "", crosses: "" };
  const isKnown = (i: number): boolean => Number.isFinite(points[i]?.y);
  for (const [i, point] of points.entries()) {
    if (!isKnown(i)) continue;
    const at = `${xOf(xScale, point.x)} ${yOf(yScale, point.y ?? 0)}`;
    path.line += `${isKnown(i - 1) ? "L" : "M"}${at}`;
    if (point.flagged) path.crosses += `M${at}m-4-4l8 8m0-8l-8 8`;
    else if (points.length <= MOST_DOTS || !(isKnown(i - 1) || isKnown(i + 1))) path.dots += `M${at}h.01`;
  }
  const legend = PLOT.top + 6 + index * LEGEND_ROW;
  const dashes = DASHES[Math.floor(index / COLOURS.length) % DASHES.length];
  return [
    `<g fill="none" stroke="${COLOURS[index % COLOURS.length]}" stroke-width="1.6" stroke-linejoin="round">`,
    `<path d="${path.line}M${RIGHT + 16} ${legend}h22" stroke-dasharray="${dashes}"/>`,
    path.dots && `<path d="${path.dots}" stroke-width="5" stroke-linecap="round"/>`,
    path.crosses && `<path d="${path.crosses}" stroke-width="2"/>`,
    "</g>",
    text(RIGHT + 44, legend + 4, name),
  ];
}

/** A self-contained SVG document. */
export function lineChart({ title, x, y, lines, note = "" }: Chart): string {
  const points = lines.flatMap((line) => line.points);
  const values = points.flatMap((point) => point.y ?? []).filter(Number.isFinite);
  const isLog = needsLogScale(values);
  const xScale = x.categories ? categoryScale(x.categories) : linearScale(points.map((point) => point.x));
  const yScale = isLog ? logScale(values) : linearScale([0, ...values]);
  const longestName = lines.reduce((most, { name }) => Math.max(most, name.length), 0);
  const width = Math.ceil(
    Math.max(RIGHT + 54 + CHARACTER_WIDTH * longestName, PLOT.left + 1.2 * CHARACTER_WIDTH * title.length),
  );
  const height = Math.max(BOTTOM + (note ? 72 : 52), PLOT.top + LEGEND_ROW * (lines.length + 1));
  const yLabel = isLog ? `${y.label}, log scale` : y.label;
  const parts = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    `<title>${escaped(`${title}: ${y.label} by ${x.label}`)}</title>`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(PLOT.left, 24, title, 'font-size="14" font-weight="bold"'),
    ...axes(xScale, yScale),
    text(PLOT.left + PLOT.width / 2, BOTTOM + 38, x.label, 'text-anchor="middle"'),
    text(-PLOT.top - PLOT.height / 2, 16, yLabel, 'text-anchor="middle" transform="rotate(-90)"'),
    ...lines.flatMap((line, index) => drawLine(line, index, xScale, yScale)),
    note && text(PLOT.left, BOTTOM + 60, note),
    "</svg>\n",
  ];
  return parts.filter(Boolean).join("\n");
}

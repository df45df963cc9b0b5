import { scaleLinear, scaleLog } from "d3-scale";

interface Scale {
  readonly ticks: readonly { readonly value: number; readonly label: string }[];
  /** Where a value lies, from 0 to 1. */
  at(value: number): number;
}

const TICKS = 6;

function tick(value: number): Scale["ticks"][number] {
  const isLong = value !== 0 && (Math.abs(value) >= 1e7 || Math.abs(value) < 1e-4);
  const rounded = Number(value.toPrecision(12));
  return { value, label: isLong ? rounded.toExponential() : String(rounded) };
}

/** Never a single point, which would give an axis no length. */
function extent(values: readonly number[]): [low: number, high: number] {
  if (values.length === 0) return [0, 1];
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return [low, high > low ? high : low + (Math.abs(low) || 1)];
}

/** From a round number to a round number. */
export function linearScale(values: readonly number[]): Scale {
  const at = scaleLinear().domain(extent(values)).nice(TICKS);
  return { ticks: at.ticks(TICKS).map(tick), at };
}

/** From zero to `end`, with the round numbers that lie on the way. */
function exactScale(end: number): Scale {
  const at = scaleLinear().domain([0, end]);
  return { ticks: at.ticks(TICKS).map(tick), at };
}

/** Over whole decades. The values must be above zero. */
export function logScale(values: readonly number[]): Scale {
  const at = scaleLog().domain(extent(values)).nice();
  const ticks = at.ticks(TICKS).filter((value) => value.toExponential(0).startsWith("1"));
  return { ticks: ticks.map(tick), at };
}

/** The values 0, 1, 2 … stand for the names. */
function categoryScale(names: readonly string[]): Scale {
  return { ticks: names.map((label, value) => ({ value, label })), at: (value) => (value + 0.5) / names.length };
}

/** Whether a linear axis would press most of the values flat against zero. */
function needsLogScale(values: readonly number[]): boolean {
  const sorted = values.toSorted((a, b) => a - b);
  const [least = 0, quartile = 0, most = 0] = [sorted[0], sorted[sorted.length >> 2], sorted.at(-1)];
  return least > 0 && most > 50 * quartile;
}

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
  /** With `categories`, a point's x is an index into them. With `end`, the axis runs from zero to exactly there. */
  readonly x: { readonly label: string; readonly categories?: readonly string[] | undefined; readonly end?: number };
  /** The axis begins at zero, or is logarithmic where the values call for it. With `reach` it is linear, and gets that far. */
  readonly y: { readonly label: string; readonly reach?: number };
  /** In pixels, without the axes and the legend. */
  readonly plot?: { readonly width: number; readonly height: number };
  readonly lines: readonly Line[];
  readonly note?: string | undefined;
}

/** Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for its faint yellow. */
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888"];
const DASHES = ["none", "6 3", "2 2"];
const PLOT = { left: 72, top: 40, width: 460, height: 260 };
const LEGEND_ROW = 18;
/** Generous for a 12 px sans-serif, since text cannot be measured here. */
const CHARACTER_WIDTH = 7.5;
/** More dots than this would run together. */
const MAX_DOTS = 40;

const px = (value: number): number => Math.round(value * 10) / 10;

/** Text that stays text between the tags of SVG or HTML. */
export function escaped(content: string): string {
  return content.replace(/[\p{Cc}\ufffe\uffff]/gu, " ").replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

function text(x: number, y: number, content: string, attributes = ""): string {
  return `<text x="${px(x)}" y="${px(y)}"${attributes && ` ${attributes}`}>${escaped(content)}</text>`;
}

/** The plot's scales and its far edges. */
interface Frame {
  readonly x: Scale;
  readonly y: Scale;
  readonly right: number;
  readonly bottom: number;
}

const xOf = ({ x, right }: Frame, value: number): number => px(PLOT.left + (right - PLOT.left) * x.at(value));
const yOf = ({ y, bottom }: Frame, value: number): number => px(bottom - (bottom - PLOT.top) * y.at(value));

function axes(frame: Frame): string[] {
  const { x, y, right, bottom } = frame;
  const grid = [
    ...x.ticks.map(({ value }) => `M${xOf(frame, value)} ${PLOT.top}V${bottom + 4}`),
    ...y.ticks.map(({ value }) => `M${PLOT.left - 4} ${yOf(frame, value)}H${right}`),
  ];
  return [
    `<path d="${grid.join("")}" stroke="#e2e2e2"/>`,
    `<path d="M${PLOT.left} ${PLOT.top}V${bottom}H${right}" fill="none" stroke="#444"/>`,
    ...x.ticks.map(({ value, label }) => text(xOf(frame, value), bottom + 18, label, 'text-anchor="middle"')),
    ...y.ticks.map(({ value, label }) => text(PLOT.left - 8, yOf(frame, value) + 4, label, 'text-anchor="end"')),
  ];
}

function drawLine({ name, points }: Line, index: number, frame: Frame): string[] {
  const path = { line: "", dots: "", crosses: "" };
  const isKnown = (i: number): boolean => Number.isFinite(points[i]?.y);
  for (const [i, point] of points.entries()) {
    if (!isKnown(i)) continue;
    const at = `${xOf(frame, point.x)} ${yOf(frame, point.y ?? 0)}`;
    path.line += `${isKnown(i - 1) ? "L" : "M"}${at}`;
    if (point.flagged) path.crosses += `M${at}m-4-4l8 8m0-8l-8 8`;
    else if (points.length <= MAX_DOTS || !(isKnown(i - 1) || isKnown(i + 1))) path.dots += `M${at}h.01`;
  }
  const legend = PLOT.top + 6 + index * LEGEND_ROW;
  const dashes = DASHES[Math.floor(index / COLOURS.length) % DASHES.length];
  return [
    `<g fill="none" stroke="${COLOURS[index % COLOURS.length]}" stroke-width="1.6" stroke-linejoin="round">`,
    `<path d="${path.line}M${frame.right + 16} ${legend}h22" stroke-dasharray="${dashes}"/>`,
    path.dots && `<path d="${path.dots}" stroke-width="5" stroke-linecap="round"/>`,
    path.crosses && `<path d="${path.crosses}" stroke-width="2"/>`,
    "</g>",
    text(frame.right + 44, legend + 4, name),
  ];
}

/** A self-contained SVG document. */
export function lineChart({ title, x, y, lines, note = "", plot = PLOT }: Chart): string {
  const points = lines.flatMap((line) => line.points);
  const values = points.flatMap((point) => point.y ?? []).filter(Number.isFinite);
  const isLog = y.reach === undefined && needsLogScale(values);
  const numbered = x.end === undefined ? linearScale(points.map((point) => point.x)) : exactScale(x.end);
  const [right, bottom] = [PLOT.left + plot.width, PLOT.top + plot.height];
  const frame = {
    x: x.categories ? categoryScale(x.categories) : numbered,
    y: isLog ? logScale(values) : linearScale([0, y.reach ?? 0, ...values]),
    right,
    bottom,
  };
  const longestName = lines.reduce((most, { name }) => Math.max(most, name.length), 0);
  const width = Math.ceil(
    Math.max(right + 54 + CHARACTER_WIDTH * longestName, PLOT.left + 1.2 * CHARACTER_WIDTH * title.length),
  );
  const height = Math.max(bottom + (note ? 72 : 52), PLOT.top + LEGEND_ROW * (lines.length + 1));
  const yLabel = isLog ? `${y.label}, log scale` : y.label;
  const parts = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    `<title>${escaped(`${title}: ${y.label} by ${x.label}`)}</title>`,
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    text(PLOT.left, 24, title, 'font-size="14" font-weight="bold"'),
    ...axes(frame),
    text(PLOT.left + plot.width / 2, bottom + 38, x.label, 'text-anchor="middle"'),
    text(-PLOT.top - plot.height / 2, 16, yLabel, 'text-anchor="middle" transform="rotate(-90)"'),
    ...lines.flatMap((line, index) => drawLine(line, index, frame)),
    note && text(PLOT.left, bottom + 60, note),
    "</svg>\n",
  ];
  return parts.filter(Boolean).join("\n");
}

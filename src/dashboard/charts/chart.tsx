// Draws a plot with uPlot.

import { createContext, type JSX } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import type { Theme } from "../browser.ts";
import { durationText } from "../words.ts";

type Values = (number | null)[];
/** Each is a variable of style.css. */
type Colour = "blue" | "orange" | "green" | "red" | "muted";

export interface Line {
  /** One without a label stays out of the legend. */
  readonly label: string;
  readonly colour: Colour;
  readonly values: Values;
  /** With it, the line is the upper edge of a band. */
  readonly lower?: Values;
  readonly style?: "dashed" | "area" | "band" | "upright";
  readonly stepped?: boolean;
  /** The row that the legend reads out while the pointer is away. By default, the last. */
  readonly present?: number;
}

export interface Plot {
  readonly kind: "time" | "load";
  readonly x: number[];
  readonly lines: readonly Line[];
  /** Each begins at zero or below, but for `log`. */
  readonly scale: "linear" | "whole" | "log" | "unit";
  formatX(value: number): string;
  formatY(value: number): string;
}

const FONT = "12px system-ui, sans-serif";
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
/** For ticks of a minute and more, and for closer ones. */
const TIME_LABELS = [
  [60, "{HH}:{mm}"],
  [0.001, "{HH}:{mm}:{ss}"],
];

const colourOf = (name: string): string => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function seriesOf({ colour, style, stepped, lower }: Line): UPlot.Series[] {
  const stroke = colourOf(colour);
  const common = {
    stroke,
    pxAlign: stepped ? 1 : 0,
    points: { show: false },
    paths: stepped ? UPlot.paths.stepped?.({ align: 1 }) : undefined,
  };
  if (lower) return [0, 1].map(() => ({ ...common, width: 0 }));
  if (style === "upright") return [{ ...common, fill: stroke, paths: UPlot.paths.bars?.({ size: [1, 2, 2] }) }];
  if (style === "dashed")
    return [{ ...common, width: stepped ? 1.75 : 1.25, dash: [5 * devicePixelRatio, 4 * devicePixelRatio] }];
  // A value between two gaps makes no line, so it gets a dot.
  const points = { show: false, size: 4, fill: stroke, filter: loneValues };
  return [{ ...common, points, width: 1.75, fill: style === "area" ? `${stroke}24` : undefined }];
}

function loneValues({ data }: UPlot, series: number): number[] {
  const isKnown = (index: number): boolean => typeof data[series]?.[index] === "number";
  return [...data[0].keys()].filter((index) => isKnown(index) && !isKnown(index - 1) && !isKnown(index + 1));
}

/** Left to itself, uPlot gives a single moment an axis of years. */
function spanOf(x: readonly number[]): UPlot.Range.MinMax {
  const [first = 0, last = 0] = [x[0], x.at(-1)];
  return x.length > 1 ? [first, last] : [first - 1, last + 1];
}

/** A single moment is the only tick of its axis: any other would be a time of which nothing is known. */
function ticksOf(current: () => Plot): UPlot.Axis {
  const { kind, x, formatX } = current();
  const values: UPlot.Axis.Values = (_, ticks) => ticks.map(formatX);
  if (x.length <= 1) return { values, splits: () => current().x };
  return { values: kind === "time" ? TIME_LABELS : values };
}

function rangeOf(scale: Plot["scale"], least: number | null, most: number | null): UPlot.Range.MinMax {
  if (scale === "unit") return [0, 1.05];
  if (scale === "log") return [10 ** Math.floor(Math.log10(least ?? 0.01)), 1.5 * (most ?? 1)];
  const low = 1.1 * Math.min(0, least ?? 0);
  return [low, Math.max(1.08 * (most ?? 0), -low / 10, scale === "whole" ? 1 : 0) || 1];
}

/** Pixels. A label that is cut off reads as another number. */
function roomFor(labels: readonly string[] | null): number {
  return Math.max(56, ...(labels ?? []).map((label) => 8 + 8 * label.length));
}

const shapeOf = ({ x, lines }: Plot): string => `${x.length > 1} ${lines.map(({ label, colour }) => label + colour)}`;

/** `current` is asked again at each drawing. The kind, the scale and `shapeOf` must stay the same. */
export function optionsOf(
  current: () => Plot,
  onHover: (index: number | null) => void,
): Omit<UPlot.Options, "width" | "height"> {
  const { kind, scale, lines, formatY } = current();
  const axis = {
    stroke: colourOf("muted"),
    font: FONT,
    grid: { stroke: colourOf("grid"), width: 1 },
    ticks: { show: false },
  };
  const series: UPlot.Series[] = [{}];
  const bands: UPlot.Band[] = [];
  for (const line of lines) {
    if (line.lower) bands.push({ series: [series.length, series.length + 1], fill: `${colourOf(line.colour)}40` });
    series.push(...seriesOf(line));
  }
  const decades = (_: UPlot, __: number, least: number, most: number): number[] =>
    Array.from({ length: Math.floor(Math.log10(most / least)) + 1 }, (_, power) => least * 10 ** power);
  return {
    series,
    bands,
    legend: { show: false },
    padding: [8, 28, 0, 0],
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, sync: { key: kind } },
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? null)] },
    scales: {
      x: { time: kind === "time", range: () => spanOf(current().x) },
      y: { distr: scale === "log" ? 3 : 1, range: (_, least, most) => rangeOf(scale, least, most) },
    },
    axes: [
      { ...axis, size: 24, space: 76, ...ticksOf(current) },
      {
        ...axis,
        size: (_, labels) => roomFor(labels),
        space: 24,
        values: (_, ticks) => ticks.map(formatY),
        ...(scale === "whole" && { incrs: WHOLE_STEPS }),
        ...(scale === "log" && { splits: decades, filter: (_, ticks) => ticks }),
      },
    ],
  };
}

/** A canvas keeps the colours that it was drawn in, so a chart is made anew when this changes. */
export const ThemeContext = createContext<Theme>("light");

interface Props {
  readonly title: string;
  readonly note: string;
  readonly plot: Plot;
  /** The seconds that each value is the mean of, if it is one. */
  readonly meanOver?: number | undefined;
  readonly onPick?: ((x: number) => void) | undefined;
}

function Legend({
  plot,
  meanOver,
  hovered,
}: Pick<Props, "plot" | "meanOver"> & { readonly hovered: number | null }): JSX.Element {
  const x = hovered === null ? undefined : plot.x[hovered];
  const items = plot.lines.map(({ label, colour, style, values, lower, present = values.length - 1 }) => {
    const at = hovered ?? present;
    const [low, high] = [lower?.[at] ?? null, values[at] ?? null];
    const isRead = high !== null && (hovered !== null || plot.kind === "time");
    const value = !isRead ? "" : `${low === null ? "" : `${plot.formatY(low)} to `}${plot.formatY(high)}`;
    return (
      label && (
        <li key={label}>
          <i class={`key ${colour} ${style ?? ""}`} /> {label} <b>{value}</b>
        </li>
      )
    );
  });
  return (
    <ul class="legend">
      {meanOver && <li>{durationText(meanOver)} means:</li>}
      {items}
      {x !== undefined && <li>at {plot.formatX(x)}</li>}
    </ul>
  );
}

export function Chart({ title, note, plot, meanOver, onPick }: Props): JSX.Element {
  const theme = useContext(ThemeContext);
  const box = useRef<HTMLDivElement>(null);
  const drawn = useRef<UPlot | null>(null);
  const latest = useRef({ plot, onPick });
  latest.current = { plot, onPick };
  const [hovered, setHovered] = useState<number | null>(null);
  const shape = `${theme} ${shapeOf(plot)}`;

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const size = (): { width: number; height: number } => ({
      width: element.clientWidth,
      height: element.clientHeight,
    });
    const chart = new UPlot({ ...size(), ...optionsOf(() => latest.current.plot, setHovered) }, [[]], element);
    chart.over.addEventListener("click", () => {
      const x = latest.current.plot.x[chart.cursor.idx ?? -1];
      if (x !== undefined) latest.current.onPick?.(x);
    });
    const resizing = new ResizeObserver(() => chart.setSize(size()));
    resizing.observe(element);
    drawn.current = chart;
    return () => {
      resizing.disconnect();
      chart.destroy();
    };
  }, [shape]);

  useLayoutEffect(() => {
    const columns = plot.lines.flatMap(({ values, lower }) => (lower ? [values, lower] : [values]));
    drawn.current?.setData([plot.x, ...columns]);
  }, [plot, shape]);

  return (
    <figure class="card">
      <figcaption>
        <h3>{title}</h3>
        <p class="note">{note}</p>
      </figcaption>
      <div ref={box} class={onPick ? "plot pickable" : "plot"} role="img" aria-label={`Chart: ${title}`} />
      <Legend plot={plot} meanOver={meanOver} hovered={hovered} />
    </figure>
  );
}

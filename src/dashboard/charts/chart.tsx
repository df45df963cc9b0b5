// One chart on uPlot, with a legend that reads out the values under the pointer.
import { createContext, type JSX } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import type { Theme } from "../browser.ts";
import { optionsOf, type Plot } from "./options.ts";

/** A canvas keeps the colours that it was drawn in, so a chart is made anew when this changes. */
export const ThemeContext = createContext<Theme>("light");

interface Props {
  readonly title: string;
  readonly note: string;
  readonly plot: Plot;
  readonly onPick?: ((x: number) => void) | undefined;
}

function Legend({ plot, hovered }: { readonly plot: Plot; readonly hovered: number | null }): JSX.Element {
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
      {items}
      {x !== undefined && <li>at {plot.formatX(x)}</li>}
    </ul>
  );
}

export function Chart({ title, note, plot, onPick }: Props): JSX.Element {
  const theme = useContext(ThemeContext);
  const box = useRef<HTMLDivElement>(null);
  const drawn = useRef<UPlot | null>(null);
  const latest = useRef({ plot, onPick });
  latest.current = { plot, onPick };
  const [hovered, setHovered] = useState<number | null>(null);
  const shape = `${theme} ${plot.lines.map(({ label, colour }) => label + colour)}`;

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
      <Legend plot={plot} hovered={hovered} />
    </figure>
  );
}

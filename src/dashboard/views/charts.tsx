import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Proposal } from "../../core/decision.ts";
import type { HistoryReply, Span } from "../../daemon/api/history.ts";
import type { Status, TargetStatus } from "../../daemon/status.ts";
import { Chart } from "../charts/chart.tsx";
import {
  budgetPlot,
  latencyPlot,
  loadPlot,
  medianError,
  predictionPlot,
  replicasPlot,
  setsPlot,
  withGaps,
} from "../charts/plots.ts";
import { durationText, numberText, percentText } from "../words.ts";

interface Props {
  readonly history: HistoryReply;
  readonly target: TargetStatus;
  readonly status: Status;
  onPick(time: number): void;
}

function loadNote({ decision: { proposal }, settings }: TargetStatus): string {
  const { forecast, kind } = proposal;
  if (forecast) return `The band: 90 % likely, as forecast ${durationText(Math.ceil(forecast.lead))} before`;
  return kind === settings.policy ? "No band: this policy does not forecast" : "There is no forecast at the moment";
}

function Sets({ proposal }: { readonly proposal: Proposal }): JSX.Element {
  const title = "Fuzzy sets";
  const { sets, shift, rate = 0, provisional } = proposal;
  if (sets && shift === undefined) {
    const note = "Not shifted: this policy adapts its price instead";
    return <Chart title={title} note={note} plot={setsPlot(sets, 0, rate, "smoothed load")} />;
  }
  if (sets && shift !== undefined) {
    const moved = `Shifted ${numberText(Math.abs(shift))} σ to the ${shift < 0 ? "left" : "right"} of the dashed sets`;
    const note = `${Math.abs(shift) < 1e-6 ? "Not shifted" : moved}${provisional ? "; no history yet" : ""}`;
    return <Chart title={title} note={note} plot={setsPlot(sets, shift, rate)} />;
  }
  return (
    <div class="card">
      <h3>{title}</h3>
      <p class="note">{proposal.kind === "hold" ? "Shown while the load is known" : "This policy uses none"}</p>
    </div>
  );
}

function Plots({ history, target, status, onPick }: Props): JSX.Element {
  const figures = useMemo(() => withGaps(history), [history]);
  const { slo } = target.settings;
  // The reply tells, and not the chosen span: it may be the last known, of the other.
  const timed = { onPick, meanOver: history.step > status.interval ? history.step : undefined };
  const replicas = (
    <Chart
      title="Replicas"
      note="As the platform reports them"
      plot={replicasPlot(figures, status.dryRun)}
      {...timed}
    />
  );
  if (!slo) return replicas;
  const error = medianError(figures);
  const accuracy =
    error === null
      ? "No prediction has been checked yet"
      : `Latency; the points are ${percentText(error)} apart in the median`;
  const budget =
    target.budgetLeft === null ? "No late share has been measured" : "Late requests that the objective still allows";
  return (
    <div class="plots">
      <Chart title="Load" note={loadNote(target)} plot={loadPlot(figures, history.step)} {...timed} />
      {replicas}
      <Chart title="Latency" note="On a log scale" plot={latencyPlot(figures, slo.latency)} {...timed} />
      <Sets proposal={target.decision.proposal} />
      <Chart title="Predicted against measured" note={accuracy} plot={predictionPlot(figures)} {...timed} />
      <Chart title="Error budget" note={budget} plot={budgetPlot(figures)} {...timed} />
    </div>
  );
}

const SPANS: readonly (readonly [Span, string])[] = [
  ["recent", "Recent"],
  ["day", "24 hours"],
];

interface ChartsProps extends Omit<Props, "history"> {
  readonly history: HistoryReply | null;
  readonly span: Span;
  onSpan(span: Span): void;
}

export function Charts({ history, span, onSpan, ...rest }: ChartsProps): JSX.Element {
  return (
    <section class="charts" aria-labelledby="charts">
      <div class="heading">
        <h3 id="charts">Charts</h3>
        <fieldset class="spans" aria-label="Period of the charts">
          {SPANS.map(([value, label]) => (
            <button key={value} type="button" aria-pressed={value === span} onClick={() => onSpan(value)}>
              {label}
            </button>
          ))}
        </fieldset>
      </div>
      {history && <Plots history={history} {...rest} />}
    </section>
  );
}

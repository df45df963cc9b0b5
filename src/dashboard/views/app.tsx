// The page: its header, the faults, and the chosen target among the others.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Status } from "../../daemon/status.ts";
import { useNow, useTheme, useView } from "../browser.ts";
import { ThemeContext } from "../charts/chart.tsx";
import { useFetched } from "../fetched.ts";
import { sentence, stalenessOf } from "../words.ts";
import { Nodes } from "./nodes.tsx";
import { Shortcuts } from "./shortcuts.tsx";
import { Target } from "./target.tsx";
import { TargetList } from "./target-list.tsx";

/** An outage can be one fault for each target, which would push all else off the screen. */
const MAX_SHOWN = 3;

const listOf = (faults: readonly string[]): JSX.Element => (
  <ul>
    {faults.map((fault) => (
      <li key={fault}>{fault}</li>
    ))}
  </ul>
);

export function Faults({ faults }: { readonly faults: readonly string[] }): JSX.Element {
  const rest = faults.slice(MAX_SHOWN);
  return (
    <section class="banner warn faults" aria-label="Faults">
      {listOf(faults.slice(0, MAX_SHOWN))}
      {rest.length > 0 && (
        <details>
          <summary>and {rest.length} more</summary>
          {listOf(rest)}
        </details>
      )}
    </section>
  );
}

/** Seconds between requests: the daemon's interval, within these. */
const PACE = { min: 1, max: 5 } as const;

function Body({ status, every }: { readonly status: Status; readonly every: number }): JSX.Element {
  const view = useView();
  const linked = view.target;
  const name = linked ?? Object.keys(status.targets)[0] ?? "";
  const target = Object.hasOwn(status.targets, name) ? status.targets[name] : undefined;
  const absence =
    status.time === null
      ? "Waiting for the first round."
      : linked === null
        ? "There is no target yet. Add one to the config, or label a function."
        : `There is no target named “${linked}”.`;
  return (
    <>
      <TargetList status={status} shown={name} span={view.span} />
      {target ? <Target key={name} {...{ name, target, status, view, every }} /> : <p class="card">{absence}</p>}
      <Nodes nodes={status.nodes} capacity={status.capacity} />
      {target && <Shortcuts hasWhatIf={target.settings.slo !== null} />}
    </>
  );
}

export function App(): JSX.Element {
  const [theme, chooseTheme] = useTheme();
  const [every, setEvery] = useState<number>(PACE.min);
  const fetched = useFetched<Status>("status", { every });
  const status = fetched.reply;
  const interval = status?.interval ?? 0;
  useEffect(() => setEvery(Math.min(PACE.max, Math.max(PACE.min, interval))), [interval]);
  const stale = stalenessOf(fetched, useNow());
  const otherTheme = theme === "dark" ? "light" : "dark";
  return (
    <ThemeContext.Provider value={theme}>
      <header class="top">
        <h1>fuzzyscale</h1>
        <span class="note version">{status?.version}</span>
        {status?.dryRun && <span class="badge warn">dry run</span>}
        <span class={`badge ${stale ? "bad" : status ? "good" : "plain"}`} role="status">
          {stale ? "stale" : status ? "live" : "connecting"}
        </span>
        <a href="report.html">Report</a>
        <button type="button" onClick={() => chooseTheme(otherTheme)}>
          {otherTheme === "dark" ? "Dark" : "Light"} theme
        </button>
        {stale && (
          <p class="banner bad">
            <b role="alert">{sentence(stale.cause)}</b> {stale.age}
          </p>
        )}
      </header>
      <main class={stale ? "stale" : ""}>
        {status?.dryRun && <p class="banner plain">This is a dry run: decisions are shown, and nothing is scaled.</p>}
        {status && status.faults.length > 0 && <Faults faults={status.faults} />}
        {status && <Body status={status} every={every} />}
      </main>
    </ThemeContext.Provider>
  );
}

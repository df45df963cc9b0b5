import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ListedDecision } from "../../daemon/api/history.ts";
import { timeText } from "../words.ts";

interface Props {
  readonly decisions: readonly ListedDecision[];
  onOpen(time: number): void;
}

function Move({ previous, replicas }: ListedDecision): JSX.Element {
  if (previous === null || previous === replicas) return <b class="move">at {replicas}</b>;
  return (
    <b class={`move ${replicas > previous ? "up" : "down"}`}>
      {previous} → {replicas}
    </b>
  );
}

/** The list is one stop for Tab, and the arrow keys move within it: fifty stops would bury what follows. */
function moveFocus(event: KeyboardEvent): void {
  const item = (event.target as HTMLElement).closest("li");
  const neighbours: Record<string, Element | null | undefined> = {
    ArrowDown: item?.nextElementSibling,
    ArrowUp: item?.previousElementSibling,
    Home: item?.parentElement?.firstElementChild,
    End: item?.parentElement?.lastElementChild,
  };
  if (!Object.hasOwn(neighbours, event.key)) return;
  event.preventDefault();
  neighbours[event.key]?.querySelector("button")?.focus();
}

export function Decisions({ decisions, onOpen }: Props): JSX.Element {
  const [focused, setFocused] = useState<number | null>(null);
  const stop = decisions.some(({ time }) => time === focused) ? focused : decisions[0]?.time;
  return (
    <section class="card" aria-labelledby="decisions">
      <h3 id="decisions">Decisions</h3>
      <p class="note">
        {decisions.length === 0
          ? "The count has not changed since the daemon started"
          : "Each change, and each guard that stepped in. Open one, or click on a chart, to see why"}
      </p>
      <ol class="decisions">
        {decisions.map((decision) => (
          <li key={decision.time}>
            <button
              type="button"
              tabIndex={decision.time === stop ? 0 : -1}
              onFocus={() => setFocused(decision.time)}
              onKeyDown={moveFocus}
              onClick={() => onOpen(decision.time)}
            >
              <time class="note">{timeText(decision.time)}</time> <Move {...decision} />{" "}
              <span class="why">{decision.reason}</span>
            </button>
          </li>
        ))}
      </ol>
    </section>
  );
}

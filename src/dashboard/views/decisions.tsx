// The list of decisions, and the dialog that explains one.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ListedDecision } from "../../daemon/api/history.ts";
import type { Explanation } from "../../daemon/explain/explanation.ts";
import { targetPath, useFetched } from "../fetched.ts";
import { timeText } from "../words.ts";

interface Props {
  /** Null until they have been read. */
  readonly decisions: readonly ListedDecision[] | null;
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

function noteOn(decisions: Props["decisions"]): string {
  if (!decisions) return "Not read yet";
  if (decisions.length === 0) return "No change of the count is recorded";
  return "Each change, and each guard that stepped in. Open one, or click on a chart, to see why";
}

export function Decisions({ decisions, onOpen }: Props): JSX.Element {
  const [focused, setFocused] = useState<number | null>(null);
  const stop = decisions?.some(({ time }) => time === focused) ? focused : decisions?.[0]?.time;
  return (
    <section class="card" aria-labelledby="decisions">
      <h3 id="decisions">Decisions</h3>
      <p class="note">{noteOn(decisions)}</p>
      <ol class="decisions">
        {decisions?.map((decision) => (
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

interface DialogProps {
  readonly name: string;
  readonly time: number;
  /** Whether what came of the decision is still being written. */
  readonly isFresh: boolean;
  onClose(): void;
}

/** Seconds. Each reading may unpack megabytes of the journal, so an old decision is read once. */
const REFRESH = 5;

export function ExplanationDialog({ name, time, isFresh, onClose }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.addEventListener("close", onClose);
    return () => {
      // After Back, the address is right already. Closing gives the focus back to what had it.
      element?.removeEventListener("close", onClose);
      element?.close();
    };
  }, []);
  const pace = isFresh ? { every: REFRESH } : {};
  const { reply, problem } = useFetched<Explanation>(targetPath(name, "explain", { at: time }), pace);
  return (
    <dialog ref={dialog} aria-labelledby="explained">
      <div class="heading">
        <h2 id="explained">
          {name} at {timeText(reply?.time ?? time)}
        </h2>
        <button type="button" class="close" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </div>
      {problem && <p class="banner warn">{problem}</p>}
      {!reply && !problem && <p class="note">Reading the journal…</p>}
      {reply && <p class="headline">{reply.headline}</p>}
      {reply?.sections.map(({ title, lines }) => (
        <section key={title}>
          <h3>{title}</h3>
          <ul class="lines">
            {lines.map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        </section>
      ))}
    </dialog>
  );
}

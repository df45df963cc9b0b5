import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Explanation } from "../../daemon/explain/explanation.ts";
import { targetPath, useFetched } from "../fetched.ts";
import { timeText } from "../words.ts";

interface Props {
  readonly name: string;
  readonly time: number;
  /** Whether what came of the decision is still being written. */
  readonly isFresh: boolean;
  onClose(): void;
}

/** Seconds. Each reading may unpack megabytes of the journal, so an old decision is read once. */
const REFRESH = 5;

export function ExplanationDialog({ name, time, isFresh, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const pace = isFresh ? { every: REFRESH } : {};
  const { reply, problem } = useFetched<Explanation>(targetPath(name, "explain", { at: time }), pace);
  return (
    <dialog ref={dialog} aria-labelledby="explained" onClose={onClose}>
      <div class="heading">
        <h2 id="explained">
          {name} at {timeText(reply?.time ?? time)}
        </h2>
        <button type="button" onClick={() => dialog.current?.close()}>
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

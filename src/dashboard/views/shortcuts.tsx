// On a phone the page is several screens long, so a bar at its foot leads to each part.
import type { JSX } from "preact";

/** By the id of its heading. These are no links, since the address's fragment holds the view. */
const PARTS = { decisions: "Decisions", "what-if": "What if", charts: "Charts", nodes: "Nodes" } as const;

export function Shortcuts({ hasWhatIf }: { readonly hasWhatIf: boolean }): JSX.Element {
  const parts = Object.entries(PARTS).filter(([id]) => hasWhatIf || id !== "what-if");
  return (
    <nav class="shortcuts" aria-label="Parts of the page">
      <button type="button" onClick={() => window.scrollTo(0, 0)}>
        Top
      </button>
      {parts.map(([id, label]) => (
        <button key={id} type="button" onClick={() => document.getElementById(id)?.scrollIntoView()}>
          {label}
        </button>
      ))}
    </nav>
  );
}

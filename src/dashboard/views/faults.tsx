import type { JSX } from "preact";

/** An outage can be one fault for each target, which would push all else off the screen. */
const MOST_SHOWN = 3;

const listOf = (faults: readonly string[]): JSX.Element => (
  <ul>
    {faults.map((fault) => (
      <li key={fault}>{fault}</li>
    ))}
  </ul>
);

export function Faults({ faults }: { readonly faults: readonly string[] }): JSX.Element {
  const rest = faults.slice(MOST_SHOWN);
  return (
    <section class="banner warn faults" aria-label="Faults">
      {listOf(faults.slice(0, MOST_SHOWN))}
      {rest.length > 0 && (
        <details>
          <summary>and {rest.length} more</summary>
          {listOf(rest)}
        </details>
      )}
    </section>
  );
}

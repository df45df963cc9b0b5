import { quote } from "./format.ts";

/** Insertions, deletions, replacements and swaps of neighbours that turn one word into the other. */
function editsBetween(from: string, to: string): number {
  let twoAbove: number[] = [];
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let i = 0; i < from.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const swapped = from[i] === to[j - 1] && from[i - 1] === to[j];
      row.push(
        Math.min(
          (above[j] ?? 0) + (from[i] === to[j] ? 0 : 1),
          (above[j + 1] ?? 0) + 1,
          (row[j] ?? 0) + 1,
          swapped ? (twoAbove[j - 1] ?? 0) + 1 : Number.POSITIVE_INFINITY,
        ),
      );
    }
    [twoAbove, above] = [above, row];
  }
  return above[to.length] ?? 0;
}

/** `dry_run`, `dryRun` and `--dry-run` are one word. */
const bare = (word: string): string => word.toLowerCase().replace(/[-_ ]/g, "");

/** How far `typed` is from `name`, or null if it is too far to be a typo: a wrong guess is worse than none. */
function distanceOf(typed: string, name: string): number | null {
  const allowed = Math.min(2, Math.floor(Math.max(typed.length, name.length) / 3));
  // The lengths alone rule out most names, and keep a huge word from costing time.
  if (Math.abs(typed.length - name.length) <= allowed) {
    const edits = editsBetween(typed, name);
    if (edits <= allowed) return edits;
  }
  // An abbreviation ranks behind every misspelling.
  return typed.length >= 3 && name.startsWith(typed) ? 3 : null;
}

/** The end of an error message about `word`: `; did you mean "x"?`, or nothing if no known word is close. */
export function didYouMean(word: string, known: Iterable<string>): string {
  const typed = bare(word);
  let best: { readonly name: string; readonly distance: number } | undefined;
  for (const name of known) {
    const distance = name === word ? null : distanceOf(typed, bare(name));
    if (distance !== null && (!best || distance < best.distance)) best = { name, distance };
  }
  return best ? `; did you mean ${JSON.stringify(best.name)}?` : "";
}

/** `noSuch("target", "ap", ["app"])` is `unknown target "ap"; did you mean "app"?`. With no near name, it lists them all. */
export function noSuch(noun: string, name: string, known: readonly string[]): string {
  return `unknown ${noun} ${quote(name)}${didYouMean(name, known) || `; there are: ${known.join(", ") || "none"}`}`;
}

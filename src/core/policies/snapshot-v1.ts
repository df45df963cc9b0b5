// A journal's snapshots hold the state as it lay in memory. This reads those from before policies kept their own.

/** Any object of a snapshot. */
type Fields = Record<string, unknown>;

const RENAMED = new Map(
  Object.entries({
    workshop: "modelCache",
    plant: "model",
    seen: "loadHistogram",
    review: "steady",
    diary: "history",
    rehearsed: "warmedFor",
    rehearsal: "warmStart",
    understudies: "trials",
    pace: "moveRate",
    jolt: "spike",
  }),
);

/** In place, since a forecaster and the forecast state must go on sharing their objects. */
function renameKeys(value: unknown): void {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return;
  const fields = value as Fields;
  for (const [key, child] of Object.entries(fields)) {
    renameKeys(child);
    const name = RENAMED.get(key);
    if (!name) continue;
    fields[name] = child;
    delete fields[key];
  }
}

interface OldTarget {
  readonly learned: Fields & { readonly budget: Fields };
  readonly recent: Fields & { readonly peer: Fields; readonly predictive: Fields };
  readonly habits?: unknown;
}

function upgradeTarget({ learned: { fuzzy, budget, ...learned }, recent: old, habits }: OldTarget): Fields {
  const { overspent, swing, base, ...balance } = budget;
  const { peer, predictive, lastRate, refusedFor, ...recent } = old;
  const policies = {
    predictive: { ...predictive, lastRate },
    fuzzy: { refusedFor },
    hpa: { memory: peer.hpa },
    kpa: { memory: peer.kpa },
    "openfaas-alert": { memory: peer.alert },
  };
  return {
    learned: { ...learned, budget: balance, policies: { predictive: { overspent, swing, base }, fuzzy } },
    recent: { ...recent, policies },
    large: { predictive: habits },
  };
}

/** Brings a piece of a snapshot up to date, in place. One that is so already stays as it is. */
export function upgradeSnapshot(piece: { shared?: object; known?: object | null }): void {
  if (piece.shared && "workshop" in piece.shared) renameKeys(piece.shared);
  if (!piece.known || "large" in piece.known) return;
  renameKeys(piece.known);
  piece.known = upgradeTarget(piece.known as OldTarget);
}

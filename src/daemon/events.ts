/** What the operator did to a running daemon, or what came of it. Plain JSON. */
export type DaemonEvent =
  /** The keys that changed. `context.config` is already the new one. */
  | { readonly kind: "reload"; readonly changed: readonly string[] }
  | { readonly kind: "reload-refused"; readonly cause: string }
  /** `seconds` is null for one that lasts until `resume`. */
  | { readonly kind: "pause"; readonly target: string; readonly seconds: number | null }
  | { readonly kind: "pin"; readonly target: string; readonly replicas: number; readonly seconds: number | null }
  | { readonly kind: "resume"; readonly target: string; readonly expired: boolean };

// What the page asks of the daemon. Paths are relative, so that it works behind a proxy with a prefix.
import { useEffect, useState } from "preact/hooks";

export interface Fetched<Reply> {
  /** The last reply that came, which stays while later requests fail. */
  readonly reply: Reply | null;
  /** When it came, by `performance.now`. */
  readonly at: number;
  readonly problem: string | null;
  /** Whether the reply or the problem is for the present path. */
  readonly isCurrent: boolean;
  /** Whether the page has been out of sight, and so has not asked, since the reply or the problem came. */
  readonly hasRested: boolean;
}

interface Pace {
  /** Seconds between requests. Without it, the path is asked once. */
  readonly every?: number;
  /** Seconds to wait first, in case the path changes again. */
  readonly after?: number;
  /** When this changes, even the same path is asked again. */
  readonly occasion?: unknown;
}

/** Seconds. A what-if can take several on a Pi. */
const TIMEOUT = 20;

export function targetPath(name: string, route: string, query: Readonly<Record<string, string | number>>): string {
  const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
  return `targets/${encodeURIComponent(name)}/${route}?${new URLSearchParams(pairs)}`;
}

async function ask<Reply>(path: string): Promise<{ reply: Reply; at: number; problem: null } | { problem: string }> {
  try {
    const response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(1000 * TIMEOUT) });
    if (response.ok) return { reply: await response.json(), at: performance.now(), problem: null };
    // The daemon refuses in a line of text. Anything else is a proxy's page.
    const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
    return { problem: (isOurs && (await response.text()).trim()) || `the answer was ${response.status}` };
  } catch {
    return { problem: "the daemon does not answer" };
  }
}

const inSight = (signal: AbortSignal): Promise<unknown> =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));

/** A null path asks nothing. A page that is out of sight stops repeating, to spare the Pi. */
export function useFetched<Reply>(path: string | null, { every, after = 0, occasion }: Pace = {}): Fetched<Reply> {
  const [state, setState] = useState<Omit<Fetched<Reply>, "isCurrent"> & { path: string | null }>({
    reply: null,
    at: 0,
    problem: null,
    hasRested: false,
    path: null,
  });
  useEffect(() => {
    if (path === null) return undefined;
    const wanted = new AbortController();
    const turn = async (isFirst: boolean): Promise<void> => {
      if (!isFirst && document.hidden) {
        setState((before) => ({ ...before, hasRested: true }));
        await inSight(wanted.signal);
      }
      const outcome = await ask<Reply>(path);
      if (wanted.signal.aborted) return;
      setState((before) => ({ ...before, ...outcome, hasRested: false, path }));
      if (every) timer = window.setTimeout(() => void turn(false), 1000 * every);
    };
    let timer = window.setTimeout(() => void turn(true), 1000 * after);
    return () => {
      wanted.abort();
      window.clearTimeout(timer);
    };
  }, [path, every, after, occasion]);
  return { ...state, isCurrent: state.path === path };
}

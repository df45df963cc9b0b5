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
  /** When this changes, even the same path is asked again. */
  readonly occasion?: unknown;
}

/** Seconds. A what-if can take several on a Pi. */
const TIMEOUT = 20;

export function targetPath(name: string, route: string, query: Readonly<Record<string, string | number>>): string {
  const pairs = Object.entries(query).map(([key, value]) => [key, String(value)]);
  return `targets/${encodeURIComponent(name)}/${route}?${new URLSearchParams(pairs)}`;
}

type Outcome<Reply> = { reply: Reply; at: number; problem: null } | { problem: string };

/** Hangs up once the answer is not `wanted`, which tells the daemon to stop working on it. */
async function ask<Reply>(path: string, wanted: AbortSignal): Promise<Outcome<Reply>> {
  // Phones before iOS 17.4 have no `AbortSignal.any`.
  const request = new AbortController();
  const hangUp = (): void => request.abort();
  const timer = window.setTimeout(hangUp, 1000 * TIMEOUT);
  wanted.addEventListener("abort", hangUp);
  try {
    const response = await fetch(path, { cache: "no-store", signal: request.signal });
    if (response.ok) return { reply: await response.json(), at: performance.now(), problem: null };
    // The daemon refuses in a line of text. Anything else is a proxy's page.
    const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
    return { problem: (isOurs && (await response.text()).trim()) || `the answer was ${response.status}` };
  } catch {
    return { problem: "the daemon does not answer" };
  } finally {
    window.clearTimeout(timer);
    wanted.removeEventListener("abort", hangUp);
  }
}

const inSight = (signal: AbortSignal): Promise<unknown> =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));

/** A null path asks nothing. A page that is out of sight stops repeating, to spare the Pi. */
export function useFetched<Reply>(path: string | null, { every, occasion }: Pace = {}): Fetched<Reply> {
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
    let timer: number | undefined;
    const turn = async (isFirst: boolean): Promise<void> => {
      if (!isFirst && document.hidden) {
        setState((before) => ({ ...before, hasRested: true }));
        await inSight(wanted.signal);
      }
      const outcome = await ask<Reply>(path, wanted.signal);
      if (wanted.signal.aborted) return;
      setState((before) => ({ ...before, ...outcome, hasRested: false, path }));
      if (every) timer = window.setTimeout(() => void turn(false), 1000 * every);
    };
    void turn(true);
    return () => {
      wanted.abort();
      window.clearTimeout(timer);
    };
  }, [path, every, occasion]);
  return { ...state, isCurrent: state.path === path };
}

// Stopping, waiting, taking turns and cleaning up.

let isSignalled = false;

/** Whether a `stopSignal` has aborted. */
export const wasToldToStop = (): boolean => isSignalled;

/** Aborts at the first SIGTERM or SIGINT. A second one ends the process at once, as it would have without us. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    // Not at once: execa ends the process on a signal for which it finds no other listener, before we have cleaned up.
    setImmediate(() => process.off("SIGTERM", stop).off("SIGINT", stop));
    isSignalled = true;
    controller.abort();
  };
  process.on("SIGTERM", stop).on("SIGINT", stop);
  return controller.signal;
}

export function aborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(), { once: true }));
}

/** Waits, but no longer than until `signal` aborts. */
export function pause(seconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const done = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    // Node fires a timer of more than 2³¹ ms at once.
    const timer = setTimeout(done, Math.min(seconds * 1000, 2 ** 31 - 1));
    signal?.addEventListener("abort", done);
  });
}

/**
 * Runs `work` with a signal that aborts after `seconds`, or with `parent`.
 * `AbortSignal.any` would do, but on Node 20 a long-lived parent keeps every signal derived from it.
 */
export async function withDeadline<T>(
  seconds: number,
  parent: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, seconds * 1000);
  if (parent?.aborted) abort();
  parent?.addEventListener("abort", abort);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener("abort", abort);
  }
}

/** Runs `work` once everything handed in before it has ended, however that ended. */
export type Mutex = <T>(work: () => Promise<T>) => Promise<T>;

export function createMutex(): Mutex {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  };
}

/** Makes one call of `run` for the items that are handed in together, up to `limit` of them. All get its result. */
export function batched<Item, Result>(
  run: (items: readonly [Item, ...Item[]]) => Promise<Result>,
  limit = Infinity,
): (item: Item) => Promise<Result> {
  let open: { readonly items: [Item, ...Item[]]; readonly result: Promise<Result> } | null = null;
  return (item) => {
    if (open && open.items.length < limit) {
      open.items.push(item);
      return open.result;
    }
    const items: [Item, ...Item[]] = [item];
    const result = new Promise((resolve) => setImmediate(resolve)).then(() => {
      if (open?.items === items) open = null;
      return run(items);
    });
    open = { items, result };
    return result;
  };
}

/** What must be undone when some work ends, last first. */
export interface Teardown {
  add(undo: () => Promise<unknown>): void;
}

/** Runs `work`, then undoes all that it set up, however it ended. */
export async function withTeardown<T>(work: (teardown: Teardown) => Promise<T>): Promise<T> {
  const steps: (() => Promise<unknown>)[] = [];
  async function unwind(): Promise<void> {
    try {
      await steps.pop()?.();
    } finally {
      if (steps.length > 0) await unwind();
    }
  }
  try {
    return await work({ add: (undo) => steps.push(undo) });
  } finally {
    await unwind();
  }
}

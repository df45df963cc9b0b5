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

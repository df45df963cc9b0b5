/** The latest value from each sender, for a time. When it is full, the one that has been silent longest makes room. */
export class Recent<Value> {
  readonly #limit: number;
  /** In the order in which they were last heard. */
  readonly #entries = new Map<string, { readonly value: Value; readonly until: number }>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  keep(id: string, value: Value, until: number): void {
    this.#entries.delete(id);
    this.#entries.set(id, { value, until });
    if (this.#entries.size <= this.#limit) return;
    const [oldest = id] = this.#entries.keys();
    this.#entries.delete(oldest);
  }

  at(now: number): Map<string, Value> {
    const current = new Map<string, Value>();
    for (const [id, { value, until }] of this.#entries) {
      if (now <= until) current.set(id, value);
      else this.#entries.delete(id);
    }
    return current;
  }
}

/** Works through items one at a time, in order. */
export class WorkQueue<Item extends object> {
  readonly #limit: number;
  readonly #work: (item: Item) => Promise<void>;
  readonly #waiting: Item[] = [];
  #running: Promise<void> | null = null;

  constructor(limit: number, work: (item: Item) => Promise<void>) {
    this.#limit = limit;
    this.#work = work;
  }

  /** Items waiting or in hand. */
  get backlog(): number {
    return this.#waiting.length + (this.#running ? 1 : 0);
  }

  /** False if the queue was full. It is then the oldest waiting item that is dropped, as the least useful. */
  add(item: Item): boolean {
    const fits = this.#waiting.push(item) <= this.#limit;
    if (!fits) this.#waiting.shift();
    this.#running ??= this.#run();
    return fits;
  }

  async finished(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    for (let item = this.#waiting.shift(); item; item = this.#waiting.shift()) await this.#work(item);
    this.#running = null;
  }
}

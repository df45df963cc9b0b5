/**
 * The statuses that await a reply, numbered in the order of sending. When a cluster stops answering there can be a
 * million, so they lie in a ring and need no object each.
 */
export class Awaited<Sender> {
  #senders = new Array<Sender | undefined>(1024);
  #times = new Float64Array(1024);
  #oldest: number;
  #next: number;
  #size = 0;

  constructor(firstSeq: number) {
    this.#oldest = this.#next = firstSeq;
  }

  get size(): number {
    return this.#size;
  }

  /** The sequence number that the next status will have. */
  get next(): number {
    return this.#next;
  }

  /** Returns the status's sequence number. */
  add(sender: Sender, time: number): number {
    if (this.#next - this.#oldest === this.#times.length) this.#grow();
    const slot = this.#next % this.#times.length;
    this.#senders[slot] = sender;
    this.#times[slot] = time;
    this.#size++;
    return this.#next++;
  }

  get(seq: number): { readonly sender: Sender; readonly time: number } | null {
    if (seq < this.#oldest || seq >= this.#next) return null;
    const [sender, time] = [this.#senders[seq % this.#times.length], this.#times[seq % this.#times.length]];
    return sender === undefined || time === undefined ? null : { sender, time };
  }

  /** `seq` must be awaited. */
  delete(seq: number): void {
    this.#senders[seq % this.#times.length] = undefined;
    this.#size--;
  }

  /** Removes those sent before `time`, and gives their senders. */
  *expire(time: number): Generator<Sender> {
    for (; this.#oldest < this.#next; this.#oldest++) {
      const status = this.get(this.#oldest);
      if (!status) continue;
      if (status.time >= time) return;
      this.delete(this.#oldest);
      yield status.sender;
    }
  }

  /** With two copies end to end, every number finds its status in the doubled ring. */
  #grow(): void {
    const times = new Float64Array(2 * this.#times.length);
    times.set(this.#times);
    times.set(this.#times, this.#times.length);
    this.#times = times;
    this.#senders = this.#senders.concat(this.#senders);
  }
}

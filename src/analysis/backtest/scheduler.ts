// The platform's side of a cluster: which replica is on which node, and which wait for room.
import type { NodeObservation } from "../../core/observation.ts";

/** Times are seconds from the start of the scored part. */
export interface Outage {
  /** Counted from 1. */
  readonly node: number;
  readonly from: number;
  readonly to: number;
}

export interface Cluster {
  readonly nodes: number;
  /** The replicas that all nodes hold together. */
  readonly replicas: number;
  readonly outages: readonly Outage[];
}

interface Node {
  readonly name: string;
  readonly size: number;
  used: number;
  isUp: boolean;
}

/** What runs a target's replicas. Both count those that have a node, oldest first. */
export interface Tenant {
  scale(replicas: number): void;
  kill(index: number): void;
}

const freeOn = ({ size, used, isUp }: Node): number => (isUp ? size - used : 0);

/** As in Swarm, a replica goes to the emptiest node, waits its turn if all are full, and is never moved or evicted. */
export class Scheduler {
  readonly #nodes: readonly Node[];
  readonly #outages: Cluster["outages"];
  readonly #homes = new Map<Tenant, Node[]>();
  /** One entry for each replica without a node, in the order in which they were asked for. */
  #waiting: Tenant[] = [];
  #due = 0;

  constructor({ nodes, replicas, outages }: Cluster) {
    this.#nodes = Array.from({ length: nodes }, (_, index) => ({
      name: `node-${index + 1}`,
      size: Math.ceil((replicas - index) / nodes),
      used: 0,
      isUp: true,
    }));
    this.#outages = outages;
  }

  /** The time at which `pass` must be called next. */
  get due(): number {
    return this.#due;
  }

  get nodes(): NodeObservation[] {
    return this.#nodes.map(({ name, isUp }) => ({ name, speed: Number(isUp) }));
  }

  placed(tenant: Tenant): number {
    return this.#homes.get(tenant)?.length ?? 0;
  }

  /** Takes all the counts of one decision, so that the room which one gives up is there for another. */
  scale(counts: ReadonlyMap<Tenant, number>): void {
    for (const [tenant, count] of counts) {
      const homes = this.#homes.get(tenant) ?? [];
      this.#homes.set(tenant, homes);
      for (const node of homes.splice(count)) node.used--;
      let lacking = count - homes.length;
      this.#waiting = this.#waiting.filter((other) => other !== tenant || lacking-- > 0);
      for (; lacking > 0; lacking--) this.#waiting.push(tenant);
    }
    this.#place();
  }

  /** Loses and regains the nodes whose time has come. A replica that dies is asked for again at once. */
  pass(time: number): void {
    for (const [index, node] of this.#nodes.entries())
      node.isUp = !this.#outages.some(({ node: lost, from, to }) => lost === index + 1 && from <= time && time < to);
    for (const [tenant, homes] of this.#homes) {
      for (const [index, node] of [...homes.entries()].reverse()) {
        if (node.isUp) continue;
        node.used--;
        homes.splice(index, 1);
        tenant.kill(index);
        this.#waiting.push(tenant);
      }
    }
    this.#place();
    this.#due = Math.min(...this.#outages.flatMap(({ from, to }) => [from, to]).filter((edge) => edge > time));
  }

  #place(): void {
    for (let tenant = this.#waiting[0]; tenant; tenant = this.#waiting[0]) {
      const node = this.#nodes.reduce((best, other) => (freeOn(other) > freeOn(best) ? other : best));
      if (freeOn(node) === 0) break;
      node.used++;
      this.#homes.get(tenant)?.push(node);
      this.#waiting.shift();
    }
    for (const [tenant, homes] of this.#homes) tenant.scale(homes.length);
  }
}

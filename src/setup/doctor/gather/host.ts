import { existsSync } from "node:fs";
import { hostname, networkInterfaces } from "node:os";

/** The machine on which doctor runs. */
export interface HostFacts {
  readonly name: string;
  readonly addresses: readonly string[];
  /** A container has addresses of its own, even when it bears its node's name. */
  readonly inContainer: boolean;
}

export function thisHost(): HostFacts {
  return {
    name: hostname(),
    addresses: Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address)),
    inContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
  };
}

import type { IncomingMessage, ServerResponse } from "node:http";
import { quote } from "../../util/format.ts";
import { sendText } from "../../util/http-server.ts";
import type { Timeouts } from "./call.ts";
import { Capacity } from "./capacity.ts";
import { type CallCounter, Route } from "./route.ts";

export interface RouterLimits extends Timeouts {
  /** The open calls that one function may have while the others have none. */
  readonly maxCalls: number;
}

/** The wait leaves a call half of the 60 s after which the gateway gives up on it. */
export const DEFAULT_LIMITS: RouterLimits = { waitSeconds: 30, callSeconds: 60, maxCalls: 1024 };

/** Finds a function's name and the rest of the URL. There is one namespace, whatever a caller puts after the dot. */
export const callsUnder = (prefix: string): RegExp => new RegExp(`^/${prefix}/([^/?.]*)[^/?]*/?(.*)$`);

const CALL = callsUnder("function");

/** Takes the calls under /function/ to the routes of the deployed functions, and to nowhere else. */
export class Router {
  readonly limits: RouterLimits;
  /** Calls to deployed functions so far. */
  arrivals = 0;
  readonly #routes = new Map<string, Route>();
  readonly #capacity: Capacity;
  readonly #counters: readonly ((route: Route) => CallCounter)[];

  constructor(limits: RouterLimits, counters: readonly ((route: Route) => CallCounter)[]) {
    this.limits = limits;
    this.#capacity = new Capacity(2 * limits.maxCalls);
    this.#counters = counters;
  }

  /** `onStarved` is called when calls wait and no replica is ready. */
  open(name: string, onStarved: () => void): Route {
    const route = new Route({
      name,
      timeouts: this.limits,
      capacity: this.#capacity,
      onStarved,
      countersFor: (opened) => this.#counters.map((counterFor) => counterFor(opened)),
    });
    this.#routes.set(name, route);
    return route;
  }

  routeOf(name: string): Route | undefined {
    return this.#routes.get(name);
  }

  close(route: Route): void {
    this.#routes.delete(route.name);
    route.close();
  }

  endKeepAlive(): void {
    for (const route of this.#routes.values()) route.endKeepAlive();
  }

  /** False if the request is no call. */
  take(request: IncomingMessage, response: ServerResponse): boolean {
    const match = CALL.exec(request.url ?? "");
    if (!match) return false;
    const name = match[1] ?? "";
    const route = this.#routes.get(name);
    // An unknown name is not counted, or callers could make series without end.
    if (route) {
      this.arrivals++;
      route.take({ request, response, path: `/${match[2]}` });
    } else sendText(response, 404, `there is no function ${quote(name)}\n`);
    return true;
  }
}

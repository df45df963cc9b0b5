import type { TargetConfig } from "../../config/targets.ts";

import { HttpError } from "../../util/http-server.ts";
import { noSuch } from "../../util/suggest.ts";
import type { Context } from "../context.ts";

/** Answers GET /targets/NAME/KIND?QUERY. */
export type Question = (target: string, query: URLSearchParams) => object | Promise<object>;

/** The target that a route names, or a 404. */
export function knownTarget({ targets, routings }: Context, name: string): TargetConfig {
  const target = targets.get(name);
  if (target) return routings.apply(target);
  throw new HttpError(404, noSuch("target", name, [...targets.keys()]));
}

import type { TargetConfig } from "../../config/targets.ts";
import { quote } from "../../support/format.ts";
import { HttpError } from "../../support/http-server.ts";
import { didYouMean } from "../../support/suggest.ts";
import type { Context } from "../context.ts";

/** The target that a route names, or a 404. */
export function knownTarget({ targets }: Context, name: string): TargetConfig {
  const target = targets.get(name);
  if (target) return target;
  const names = [...targets.keys()];
  const hint = didYouMean(name, names) || `; there are: ${names.join(", ") || "none"}`;
  throw new HttpError(404, `${quote(name)} is no target${hint}`);
}

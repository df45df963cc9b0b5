import type { FunctionSpec } from "../../adapters/platforms/openfaas/function.ts";
import { packagePath } from "../../util/files.ts";

const BUNDLED_IMAGE = /^(?:\S+\/)?fuzzyscale-(gatherer|decision|calc|metrics|fuzzy)(?::[\w.-]+)?$/;

/** A `commandFor` that runs the image `[REGISTRY/]fuzzyscale-NAME[:TAG]` from this package's own bundle. */
export function bundledFunction({ image }: FunctionSpec): string[] | null {
  const name = BUNDLED_IMAGE.exec(image)?.[1];
  return name ? [process.execPath, packagePath("dist", "functions", `${name}.mjs`)] : null;
}

import { execa, type Options } from "execa";
import { Failure } from "../../../util/errors.ts";
import { findProgram } from "../../../util/processes.ts";

const PACKAGES = { xz: "xz-utils", mcopy: "mtools", mdir: "mtools", lsblk: "util-linux", blockdev: "util-linux" };

export type Tool = keyof typeof PACKAGES;

export function toolPath(tool: Tool): string {
  const path = findProgram(tool);
  if (path) return path;
  throw new Failure(
    `${tool} is not installed; install the package ${PACKAGES[tool]}, or write the card with Raspberry Pi Imager and use --boot`,
  );
}

/** What the tool prints. If it fails, the error is `failing` and the tool's own words. */
export async function runTool(
  tool: Tool,
  args: readonly string[],
  failing: string,
  options: Pick<Options, "cwd" | "env" | "input"> = {},
): Promise<string> {
  const result = await execa(toolPath(tool), args, { ...options, reject: false, stripFinalNewline: false });
  if (result.failed) throw new Failure(`${failing}: ${result.stderr.trim() || result.shortMessage}`);
  return result.stdout;
}

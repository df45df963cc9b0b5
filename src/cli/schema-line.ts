import { pathToFileURL } from "node:url";
import { packagePath } from "../util/package-root.ts";

/** The first line of a file that is written for the user, which tells an editor where its JSON Schema is. */
export function schemaLine(kind: "config" | "cluster"): string {
  return `# yaml-language-server: $schema=${pathToFileURL(packagePath("dist", `${kind}.schema.json`))}\n`;
}

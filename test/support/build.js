import { execFileSync } from "node:child_process";

/** Tests run the bundle, so it must match the source. */
export default function build() {
  execFileSync(process.execPath, ["scripts/build.mjs"], { stdio: "inherit" });
}

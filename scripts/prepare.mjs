// Runs on `npm ci`, on `npm pack`, and in the temporary clone from which npm installs a git URL.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { env } = process;

// npm prepares the clone with an `npm install` of its own, which inherits the user's --global by mistake. That leaves
// the clone without its build tools, and the global folder with a link to a clone that is about to be deleted.
const isGlobal = env.npm_config_global === "true" || env.npm_config_location === "global";
const isInClone = env._PACOTE_NO_PREPARE_ !== undefined;

if (isGlobal && isInClone) {
  if (!existsSync("node_modules/esbuild")) {
    const flags = [
      "--global=false",
      "--location=project",
      "--prefix=.",
      "--include=dev",
      "--ignore-scripts",
      "--no-audit",
    ];
    execFileSync(process.execPath, [env.npm_execpath, "ci", ...flags], { stdio: "inherit" });
  }
  const link = join(env.npm_config_global_prefix, "lib", "node_modules", env.npm_package_name);
  if (existsSync(link) && lstatSync(link).isSymbolicLink() && realpathSync(link) === realpathSync(".")) {
    unlinkSync(link);
    mkdirSync(link);
  }
}

await import("./build.mjs");

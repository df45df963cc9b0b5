import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";

// The real npm and our own `prepare`, in a project whose one build tool needs no registry. The whole project would
// have to download its tools first.
test("a global install from a git URL builds, and outlives npm's temporary clone", async (context) => {
  const git = needProgram(context, "git");
  const { name, version, bin, scripts } = JSON.parse(readFileSync("package.json", "utf8"));
  const project = scratch({
    "package.json": JSON.stringify({
      name,
      version,
      bin,
      scripts,
      files: ["dist"],
      devDependencies: { esbuild: "file:tool" },
    }),
    "tool/package.json": JSON.stringify({ name: "esbuild", version: "1.0.0" }),
    "tool/index.js": `exports.program = "#!/usr/bin/env node\\nconsole.log('built')";`,
    "scripts/prepare.mjs": readFileSync("scripts/prepare.mjs"),
    "scripts/build.mjs": `import { mkdirSync, writeFileSync } from "node:fs";
      import { program } from "esbuild";
      mkdirSync("dist", { recursive: true });
      writeFileSync("dist/cli.js", program);`,
  });
  const prefix = scratch();
  const env = { npm_config_offline: "true", npm_config_cache: scratch(), npm_config_audit: "false" };
  const inProject = execa({ cwd: project, env });
  await inProject`npm install --package-lock-only --ignore-scripts`;
  await inProject`${git} init`;
  await inProject`${git} add .`;
  await inProject`${git} -c user.name=test -c user.email=test@example.invalid commit --no-gpg-sign -m start`;

  await execa("npm", ["install", "--global", "--prefix", prefix, `git+file://${project}`], { cwd: prefix, env });
  expect((await execa(join(prefix, "bin", "fuzzyscale"))).stdout).toBe("built");
});

// Builds a function on this computer, and sends the image over SSH to the cluster's registry.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { execa, type Options } from "execa";
import * as z from "zod";
import { Failure, InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { readYamlFile } from "../../util/yaml-file.ts";
import type { Remote } from "./remote.ts";
import type { Login } from "./stack.ts";

/** How a function's image is built, from the keys of faas-cli's stack.yml. */
export interface BuildSpec {
  readonly name: string;
  /** The directory that Docker builds. */
  readonly context: string;
  /** The stack file from which faas-cli must first put the context together, or null if it is the handler itself. */
  readonly assembleFrom: string | null;
  readonly buildArguments: Readonly<Record<string, string>>;
}

const literal = z.string().regex(/^(?![\s\S]*\$[{$])/, "variables are not filled in here; write the value itself");
const unsupported = z.null("is not supported; put it into the function's Dockerfile or build_args").optional();

const functionSchema = z.object({
  lang: literal.nullish(),
  handler: literal.nullish(),
  skip_build: z.stringbool({ error: "expected true or false" }).nullish(),
  build_args: z.record(literal, literal).nullish(),
  build_options: unsupported,
  build_secrets: unsupported,
});

const stackSchema = z.object({
  configuration: z.object({ copy: z.array(z.string()).nullish() }).nullish(),
  // The name becomes part of the image's.
  functions: z.record(z.string().regex(/^[a-z\d]+(-+[a-z\d]+)*$/), functionSchema, {
    error: ({ code }) =>
      code === "invalid_key" ? "expected a name of small letters, digits and inner hyphens" : undefined,
  }),
});

/** A spec for each function that has a handler and no `skip_build`. Paths are relative to the file. */
export function readBuildSpecs(file: string): BuildSpec[] {
  const { configuration, functions } = readYamlFile(file, stackSchema, { scalarsAsText: true });
  const directory = dirname(resolve(file));
  return Object.entries(functions).flatMap(([name, { lang, handler, skip_build, build_args }]) => {
    if (!handler || skip_build) return [];
    const isDockerfile = (lang ?? "dockerfile").toLowerCase() === "dockerfile";
    const source = resolve(directory, handler);
    const needed = isDockerfile ? join(source, "Dockerfile") : source;
    if (!existsSync(needed)) {
      throw new InputError(
        `${file}: functions.${name}.handler: ${needed} does not exist; correct the path or the lang`,
      );
    }
    const isWhole = isDockerfile && !configuration?.copy?.length;
    return {
      name,
      context: isWhole ? source : join(directory, "build", name),
      assembleFrom: isWhole ? null : resolve(file),
      buildArguments: build_args ?? {},
    };
  });
}

/** From the stack's registry, Swarm gives a function's image to any node, also to one that joins later. */
export const REGISTRY_PORT = 5000;

/** Swarm's routing mesh answers here on every node, and Docker asks no TLS of a loopback address. */
const REGISTRY = `127.0.0.1:${REGISTRY_PORT}`;

/** The login arrives on stdin and lasts for this script alone, where `docker login` would leave it with root. */
const PUSH = `
export DOCKER_CONFIG="$(mktemp -d)"
[ -d "$DOCKER_CONFIG" ]
trap 'rm -rf "$DOCKER_CONFIG"' EXIT
trap 'exit 1' HUP INT PIPE TERM
cat > "$DOCKER_CONFIG/config.json"
image=$1
shift
for part; do docker push --quiet "$part"; done
if [ $# -gt 1 ]; then
  docker manifest create --insecure "$image" "$@"
  docker manifest push --insecure "$image"
fi`;

/** A login as both Docker's config and the `registryAuth` of a deployment take it. */
export function encodeLogin({ user, password }: Login): string {
  return Buffer.from(`${user}:${password}`).toString("base64");
}

/** Pushes `parts`, which the manager has. One part is `image` itself; of several, `image` becomes the list. */
export async function pushImage(manager: Remote, login: Login, image: string, parts: readonly string[]): Promise<void> {
  const host = image.slice(0, image.indexOf("/"));
  const input = JSON.stringify({ auths: { [host]: { auth: encodeLogin(login) } } });
  await manager.run(`push ${image}`, ["sh", "-ec", PUSH, "sh", image, ...parts], { input });
}

/** By Debian's architecture. `uname` would mislead: a 32-bit Raspberry Pi OS boots a 64-bit kernel. */
const PLATFORMS = new Map([
  ["arm64", "linux/arm64"],
  ["armhf", "linux/arm/v7"],
  ["amd64", "linux/amd64"],
]);

export interface Destination {
  readonly manager: Remote;
  /** The registry's. */
  readonly login: Login;
  readonly platforms: ReadonlySet<string>;
}

/** Asks one node after the other, so that ssh's questions about host keys come one at a time. */
export async function platformsOf(nodes: readonly Remote[]): Promise<Set<string>> {
  const platforms = new Set<string>();
  for (const node of nodes) {
    const architecture = await node.run("tell its CPU", ["dpkg", "--print-architecture"]);
    const platform = PLATFORMS.get(architecture);
    if (!platform)
      throw new Failure(`${node.name} is ${quote(architecture)}; only arm64, armhf and amd64 are built for`);
    platforms.add(platform);
  }
  return platforms;
}

/** What a program on this computer prints. Its progress and complaints go straight to the terminal. */
async function local(
  purpose: string,
  [program, ...args]: readonly [string, ...string[]],
  options: Pick<Options, "cwd" | "env"> = {},
): Promise<string> {
  const result = await execa(program, args, { ...options, stdin: "ignore", stderr: "inherit", reject: false });
  if (result.code === "ENOENT") throw new Failure(`cannot ${purpose}: ${program} is not installed on this computer`);
  if (!result.failed) return result.stdout;
  throw new Failure(`cannot ${purpose}: ${program} failed${result.stdout ? `:\n${result.stdout}` : "; see above"}`);
}

function repositoryOf({ name }: BuildSpec): string {
  return `${REGISTRY}/${name}`;
}

function tagOf(platform: string): string {
  return platform.replaceAll("/", "-");
}

/** The id of the built image. */
async function build(spec: BuildSpec, platform: string): Promise<string> {
  const purpose = `build ${spec.name} for ${platform}`;
  const tag = `${repositoryOf(spec)}:${tagOf(platform)}`;
  const values = Object.entries(spec.buildArguments).map(([key, value]) => `--build-arg=${key}=${value}`);
  // An attestation holds the time, so each build would get a new id and restart the function.
  const env = { BUILDX_NO_DEFAULT_ATTESTATIONS: "1" };
  await local(purpose, ["docker", "build", "--platform", platform, "--tag", tag, ...values, spec.context], { env });
  return local(purpose, ["docker", "image", "inspect", "--format", "{{.Id}}", tag]);
}

async function copy(image: string, node: Remote): Promise<void> {
  const save = execa("docker", ["save", image], { stdin: "ignore", buffer: { stdout: false }, reject: false });
  try {
    await node.run(`load ${image}`, ["docker", "load"], { input: save.stdout });
  } catch (error) {
    save.kill();
    save.stdout.destroy();
    const { stderr } = await save;
    throw stderr && error instanceof Failure ? new Failure(`${error.message}\ndocker save said: ${stderr}`) : error;
  }
  const { failed, stderr } = await save;
  if (failed) throw new Failure(`cannot export ${image}: ${stderr}`);
}

/**
 * Puts the function's image in the registry, and returns its name. That is the same for every CPU, as a
 * Swarm service has one image, and it follows the content, so that only a changed function is rolled out.
 */
export async function buildAndPush(
  spec: BuildSpec,
  { manager, login, platforms }: Destination,
  say: (step: string) => void,
): Promise<string> {
  const { name, assembleFrom } = spec;
  if (assembleFrom) {
    const assemble = [
      "faas-cli",
      "build",
      "--shrinkwrap",
      `--yaml=${basename(assembleFrom)}`,
      `--filter=${name}`,
    ] as const;
    await local(`put ${name} together with its template`, assemble, { cwd: dirname(assembleFrom) });
  }
  const builds: { id: string; platform: string }[] = [];
  for (const platform of platforms) {
    say(`Building ${name} for ${platform}`);
    builds.push({ id: await build(spec, platform), platform });
  }
  const ids = builds.map(({ id }) => id).sort();
  const image = `${repositoryOf(spec)}:${createHash("sha256").update(ids.join()).digest("hex").slice(0, 12)}`;
  const parts: string[] = [];
  for (const { id, platform } of builds) {
    const part = builds.length === 1 ? image : `${image}-${tagOf(platform)}`;
    parts.push(part);
    if (await manager.run("list its images", ["docker", "image", "ls", "--quiet", part])) continue;
    await local(`name the image of ${name}`, ["docker", "tag", id, part]);
    say(`Copying ${name} for ${platform} to ${manager.name}`);
    await copy(part, manager);
  }
  // Also when nothing was copied: an earlier push may have failed, and the registry skips the layers that it has.
  say(`Pushing ${name} to the registry`);
  await pushImage(manager, login, image, parts);
  return image;
}

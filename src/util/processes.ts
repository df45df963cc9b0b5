// Other programs: finding them, and running them so that they cannot outlive this process.
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { PassThrough, type Readable } from "node:stream";
import { execa } from "execa";
import { pause, withDeadline } from "./async.ts";
import { causeOf, Failure } from "./errors.ts";
import { quote } from "./format.ts";
import { linesOf } from "./lines.ts";

/** The path of an installed program, or null. Debian puts servers in /usr/sbin, which a user's PATH lacks. */
export function findProgram(name: string): string | null {
  const directories = [...(process.env.PATH ?? "").split(delimiter), "/usr/local/sbin", "/usr/sbin"];
  for (const directory of directories.filter(Boolean)) {
    try {
      accessSync(join(directory, name), constants.X_OK);
      return join(directory, name);
    } catch {
      // Not in this directory.
    }
  }
  return null;
}

export interface Launch {
  readonly argv: readonly string[];
  /** The whole environment: nothing else is inherited. */
  readonly environment: Readonly<Record<string, string>>;
}

export interface Exit {
  /** Such as "exit code 1" or "signal SIGKILL". */
  readonly cause: string;
  /** The end of what the process wrote to stderr. */
  readonly stderr: string;
}

export interface SupervisedProcess {
  readonly exited: Promise<Exit>;
  kill(signal: NodeJS.Signals): void;
  /** The end of what it has written to stderr so far. */
  stderr(): string;
}

const STDERR_CHARACTERS = 1000;
const MAX_LINE_CHARACTERS = 16_384;

/** Becomes the command, but only on our word, so that it never runs without its guard. */
const GATE = 'read -r _ && exec "$@"';
/** Waits for the end of its input, which the kernel brings about however we die, and kills the process group. */
const GUARD = 'read -r _; kill -s KILL -- "-$1"';

/**
 * Starts a command that cannot outlive this process, and nor can its children. The price is one sleeping shell.
 * Both are in sessions of their own, out of reach of a Ctrl-C on our terminal. `onLine` gets what it writes.
 */
export function startSupervised({ argv, environment }: Launch, onLine?: (line: string) => void): SupervisedProcess {
  const options = { detached: true, extendEnv: false, reject: false, buffer: false } as const;
  const child = execa("/bin/sh", ["-c", GATE, "gate", ...argv], {
    ...options,
    env: environment,
    stdout: onLine ? "pipe" : "ignore",
    forceKillAfterDelay: false,
  });
  if (child.pid === undefined) return { exited: child.then(notStarted), kill: () => {}, stderr: () => "" };

  const guard = execa("/bin/sh", ["-c", GUARD, "guard", String(child.pid)], {
    ...options,
    stdout: "ignore",
    stderr: "ignore",
  });
  child.stdin.end(guard.pid === undefined ? "" : "\n");
  // Whatever the command leaves behind goes with it. Until then it would hold stderr, and so `child`, open.
  child.once("exit", () => guard.stdin?.end());

  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARACTERS);
  });
  const outputs = child.stdout ? [child.stdout, child.stderr] : [child.stderr];
  if (onLine) for (const output of outputs) void passLines(output, onLine);
  // A descendant that has left the process group is out of the guard's reach, and must not keep us waiting.
  child.once("exit", () => setTimeout(() => outputs.map((output) => output.destroy()), 1000).unref());

  const exited = Promise.all([child, guard]).then(([{ exitCode, signal }, guarding]) => {
    if (guard.pid === undefined) return notStarted(guarding);
    return { cause: signal ? `signal ${signal}` : `exit code ${exitCode}`, stderr: stderr.trim() };
  });
  return { exited, kill: (signal) => child.kill(signal), stderr: () => stderr };
}

async function passLines(output: Readable, onLine: (line: string) => void): Promise<void> {
  const text = output.setEncoding("utf8").pipe(new PassThrough({ encoding: "utf8" }));
  for await (const line of linesOf(text, MAX_LINE_CHARACTERS)) onLine(line ?? "(a line too long to keep)");
}

function notStarted({ cause }: { cause?: unknown }): Exit {
  return { cause: `no process could be started: ${causeOf(cause)}`, stderr: "" };
}

const START_SECONDS = 60;
const STOP_SECONDS = 5;

/** Runs an installed program until it serves, and returns the way to stop it. It cannot outlive this process. */
export async function startServerProcess(
  name: string,
  args: readonly string[],
  isReady: (stderr: string, signal: AbortSignal) => boolean | Promise<boolean>,
): Promise<() => Promise<void>> {
  const program = findProgram(name);
  if (!program) throw new Failure(`${name} is not installed; install it (apt install ${name}) or put it on PATH`);
  const server = startSupervised({ argv: [program, ...args], environment: {} });
  let running = true;
  const exited = server.exited.finally(() => {
    running = false;
  });
  const stop = (): Promise<Exit> => {
    server.kill("SIGTERM");
    const timer = setTimeout(() => server.kill("SIGKILL"), STOP_SECONDS * 1000);
    return exited.finally(() => clearTimeout(timer));
  };
  const ready = await withDeadline(START_SECONDS, undefined, async (signal) => {
    while (running && !signal.aborted) {
      if (await isReady(server.stderr(), signal)) return true;
      await pause(0.05, signal);
    }
    return false;
  });
  if (ready) return async () => void (await stop());
  const outcome = running ? `was not ready after ${START_SECONDS} s` : "did not start";
  const lines = (await stop()).stderr.split("\n");
  const lastWords = lines.findLast((line) => /error|panic/i.test(line)) ?? lines.at(-1);
  throw new Failure(`${program} ${outcome}${lastWords ? `: ${quote(lastWords, 400)}` : ""}`);
}

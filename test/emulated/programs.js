import { execa } from "execa";

/** Runs a program that the kernel kills when this process ends, however that happens. */
export function run(program, args, options = {}) {
  return execa("setpriv", ["--pdeathsig", "KILL", program, ...args], options);
}

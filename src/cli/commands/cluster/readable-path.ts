import { closeSync, openSync, readSync } from "node:fs";
import { resolve } from "node:path";
import { causeOf, InputError } from "../../../util/errors.ts";

/** The absolute path of a file that Ansible will read, which would look for a relative one beside its playbooks. */
export function readablePath(file: string): string {
  let length: number;
  try {
    const descriptor = openSync(file, "r");
    try {
      length = readSync(descriptor, Buffer.alloc(1));
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw new InputError(`${file}: cannot read it: ${causeOf(error)}`);
  }
  if (length === 0) throw new InputError(`${file}: it is empty`);
  return resolve(file);
}

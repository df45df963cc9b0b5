// Memory and CPU, between a stack file's words and Docker's numbers.
import type { Resources } from "../../adapters/platforms/openfaas/function.ts";
import { quote } from "../../util/format.ts";
import { HttpError } from "../../util/http-server.ts";

interface Amounts {
  readonly MemoryBytes?: number;
  readonly NanoCPUs?: number;
}

const NANO = 1e9;
/** Docker starts no container with less. */
const MIN_BYTES = 6 * 1024 ** 2;
const MIN_NANO_CPUS = 1e6;

/** As in Docker, every unit is binary: 128m, 128M, 128MB and 128Mi are the same. */
function bytesOf(text: string, field: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/.exec(text.trim().toLowerCase()) ?? [];
  const bytes = Math.round(Number(number) * 1024 ** (unit ? "kmgt".indexOf(unit) + 1 : 0));
  if (bytes === 0 || (bytes >= MIN_BYTES && Number.isSafeInteger(bytes))) return bytes;
  throw new HttpError(400, `${field}.memory: expected an amount such as 128Mi, of 6Mi or more, not ${quote(text)}`);
}

/** Stack files that were written for faas-swarm hold nano-CPUs. No node has a million cores, so these are plain. */
function nanoCpusOf(text: string, field: string): number {
  const [, digits, milli] = /^(\d*\.?\d+)(m)?$/.exec(text.trim()) ?? [];
  const number = Number(digits);
  const nano = Math.round(milli ? (number * NANO) / 1000 : number >= MIN_NANO_CPUS ? number : number * NANO);
  if (nano === 0 || (nano >= MIN_NANO_CPUS && nano <= 1000 * NANO)) return nano;
  throw new HttpError(400, `${field}.cpu: expected cores such as 0.5 or 500m, not ${quote(text)}`);
}

export function amountsOf({ memory, cpu }: Resources = {}, field: "limits" | "requests"): Amounts {
  return { MemoryBytes: memory ? bytesOf(memory, field) : 0, NanoCPUs: cpu ? nanoCpusOf(cpu, field) : 0 };
}

export function resourcesOf(amounts: Amounts | null | undefined): Resources | undefined {
  const { MemoryBytes: bytes, NanoCPUs: nano } = amounts ?? {};
  if (!bytes && !nano) return undefined;
  const memory = bytes ? (bytes % 1024 ** 2 === 0 ? `${bytes / 1024 ** 2}Mi` : `${bytes}`) : undefined;
  return { memory, cpu: nano ? `${nano / (NANO / 1000)}m` : undefined };
}

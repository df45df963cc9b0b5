import { readTrace } from "../../src/traces/read-trace.ts";
import { scratchFile } from "../support/files.js";

/** Reads `content` as a trace; `said` is the line about how. */
export async function read(content, options) {
  const lines = [];
  const { times, rates, step } = await readTrace(scratchFile("t.csv", content), options, (line) => lines.push(line));
  return { times: [...times], rates: [...rates], step, said: lines.join("\n") };
}

export const at = (iso) => Date.parse(iso) / 1000;

import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLogger } from "../../src/util/log.ts";

test("on a terminal, a log sentence is wrapped at its words", async () => {
  let shown = "";
  const terminal = { isTTY: true, columns: 40, write: (text) => (shown += text) };
  const stderr = vi.spyOn(process, "stderr", "get").mockReturnValue(terminal);
  onTestFinished(() => stderr.mockRestore());
  const sentence = "the monitor has no series for this target, so its replicas are held as they are";
  (await createLogger()).warn(sentence);
  const lines = stripVTControlCharacters(shown).trimEnd().split("\n");
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(40);
  expect(lines.map((line) => line.trim()).join(" ")).toContain(sentence);
});

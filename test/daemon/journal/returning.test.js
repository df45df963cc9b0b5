import { expect, test } from "vitest";
import { forgetRecent } from "../../../src/core/knowledge.ts";
import { replayJournal } from "../../../src/daemon/journal/replay.ts";
import { scratch } from "../../support/files.js";
import { RELEASE, recording, settingsOf, target } from "./support.js";

test("a target that leaves and returns starts a new window, keeps what was learned, and replays", async () => {
  const recorded = recording(scratch(), { targets: [target("app"), target("other")] });
  const { settings, knowledge } = recorded;
  recorded.run(10);
  recorded.settings = settingsOf([target("other")]);
  recorded.run(1);
  forgetRecent(knowledge, "app");
  recorded.run(1);
  recorded.settings = settings;
  await recorded.runAndFlush(1);
  const { recent, learned } = knowledge.targets.get("app");
  expect(recent.window.knownFor).toBeLessThan(settings.window);
  expect(learned.loadHistogram.seconds).toBeGreaterThan(50);
  expect(await replayJournal(recorded.directory, RELEASE)).toMatchObject({ decisions: 24, different: 0, gaps: [] });
});

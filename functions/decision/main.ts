import { advise } from "../../src/traffic/advice.ts";
import { parseMotion } from "../../src/traffic/messages.ts";
import { SYSTEM_CLOCK } from "../../src/util/time.ts";
import { answering, bodyOf, runFunction } from "../runtime/run.ts";
import { signalPlanSetting } from "../runtime/settings.ts";

await runFunction(() => {
  const plan = signalPlanSetting();
  return {
    handle: answering(async (request) => advise(plan, parseMotion(await bodyOf(request)), SYSTEM_CLOCK.wall())),
  };
});

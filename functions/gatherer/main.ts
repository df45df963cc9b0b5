import { advise } from "../../src/traffic/advice.ts";
import { InputError } from "../../src/util/errors.ts";
import { stderrLog } from "../../src/util/plain-log.ts";
import { SYSTEM_CLOCK } from "../../src/util/time.ts";
import { runFunction } from "../runtime/run.ts";
import {
  brokerSetting,
  choiceSetting,
  durationSetting,
  requiredSetting,
  signalPlanSetting,
  wholeSetting,
} from "../runtime/settings.ts";
import { COMPUTING, costOf, WAITING } from "./cost.ts";
import { gatewayDecision } from "./gateway.ts";
import { type GathererOptions, startGatherer } from "./gatherer.ts";

function decisionSetting(): GathererOptions["decide"] {
  if (choiceSetting("decision_mode", ["inline", "gateway"]) === "gateway") {
    return gatewayDecision(requiredSetting("gateway_url", "http://gateway:8080"));
  }
  const plan = signalPlanSetting();
  return (motion) => advise(plan, motion, SYSTEM_CLOCK.wall());
}

/** A vehicle gives up after 10 s, so the default leaves 2 s for the work and the way back. */
function maxWaitSetting(): number {
  const seconds = durationSetting("max_wait", 8, 3600);
  if (seconds < 0.01) throw new InputError("max_wait is under 10ms, which would drop nearly every status; raise it");
  return seconds;
}

await runFunction(() => {
  const spender = choiceSetting("cost_mode", ["wait", "compute"]) === "wait" ? WAITING : COMPUTING;
  return startGatherer({
    broker: brokerSetting(),
    queueLimit: wholeSetting("queue_limit", 1000, 1, 100_000),
    maxWait: maxWaitSetting(),
    spendCost: costOf(durationSetting("message_cost", 0, 60), spender),
    decide: decisionSetting(),
    log: stderrLog,
  });
});

import { stderrLog } from "../../src/mqtt/log.ts";
import { advise } from "../../src/traffic/advice.ts";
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
  return (motion) => advise(plan, motion, Date.now() / 1000);
}

await runFunction(() => {
  const spender = choiceSetting("cost_mode", ["wait", "compute"]) === "wait" ? WAITING : COMPUTING;
  return startGatherer({
    broker: brokerSetting(),
    queueLimit: wholeSetting("queue_limit", 1000, 1, 100_000),
    spendCost: costOf(durationSetting("message_cost", 0, 60), spender),
    decide: decisionSetting(),
    log: stderrLog,
  });
});

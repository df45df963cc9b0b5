import { type Fields, fieldsOf, numberIn, wholeNumberIn } from "../../src/adapters/mqtt/messages.ts";
import { type Placement, setsOf } from "../../src/core/calibration.ts";
import { clampShift, globalScale, levelAt } from "../../src/core/policies/fuzzy/inference.ts";
import { answering, bodyOf, runFunction } from "../runtime/run.ts";

const MAX_RATE = 1e9;
const MAX_REPLICAS = 1e6;

function placementOf(calibration: Fields): Placement {
  const median = numberIn(calibration.median, "calibration.median", 0, MAX_RATE);
  return {
    median,
    stddev: numberIn(calibration.stddev, "calibration.stddev", 1e-6, MAX_RATE),
    max: numberIn(calibration.max, "calibration.max", median, MAX_RATE),
  };
}

function infer(body: Fields): object {
  const rate = numberIn(body.rate, "rate", 0, MAX_RATE);
  const placement = placementOf(fieldsOf(body.calibration, "calibration"));
  const shift = clampShift(placement, numberIn(body.shift ?? 0, "shift", -1e6, 1e6));
  const replicas = fieldsOf(body.replicas, "replicas");
  const min = wholeNumberIn(replicas.min, "replicas.min", 0, MAX_REPLICAS);
  const max = wholeNumberIn(replicas.max, "replicas.max", min, MAX_REPLICAS);
  const level = levelAt(placement, shift, rate);
  return { level, scale: globalScale(level, { min, max }), shift, sets: setsOf(placement, shift) };
}

await runFunction(() => ({ handle: answering(async (request) => infer(await bodyOf(request))) }));

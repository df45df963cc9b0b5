import { expect, test } from "vitest";
import { examine, fakeGateway, found, manager, target } from "./support.js";

async function examineWith(targets, changes, named) {
  const { platform } = await fakeGateway({ functions: targets });
  return examine({ platform, targets, ...changes }, named);
}

test("a background target needs a reservation or a stated capacity", async () => {
  const targets = [target("app"), { name: "calc", background: true, replicas: { max: 4 } }];
  expect((await examineWith(targets)).findings).toEqual([found("capacity", "calc reserves nothing", "reservation")]);
  expect((await examineWith(targets, { capacity: { replicas: 8 } })).findings).toEqual([]);
});

test.for([
  ["true", []],
  ["false", [found("second-scaler", "calls to app fail while at zero", "scale_from_zero=true")]],
])("a target that scales to zero is checked against scale_from_zero=%s", async ([value, findings]) => {
  const docker = await manager({ services: { gateway: { Env: [`scale_from_zero=${value}`] } } });
  const targets = [{ ...target("app"), scaleToZero: { after: "15m" } }];
  expect((await examineWith(targets, {}, { docker })).findings).toEqual(findings);
});

import { expect, test } from "vitest";
import { Fleet } from "../../src/traffic/fleet.ts";
import { seededRandom } from "../../src/util/random.ts";

function newFleet() {
  const fleet = new Fleet({ name: "car", firstSeq: 0, objective: 2, timeout: 10, random: seededRandom(1) });
  const report = (vehicle, now, goesOut = true) => {
    let sent;
    fleet.report({ vehicle }, now, (id, status) => {
      sent = { id, ...status };
      return goesOut;
    });
    return sent;
  };
  const answer = ({ id, seq }, now) => fleet.receive(id, { seq, action: "go", speed: 5, distance: 100 }, now);
  return { fleet, report, answer };
}

test("slow and unanswered statuses are late, and those on their way are not yet judged", () => {
  const { fleet, report, answer } = newFleet();
  expect(fleet.totals).toMatchObject({ lateShare: null, meanLatency: null });
  const [quick, slow] = [report(0, 0), report(1, 0), report(2, 0)];
  answer(quick, 1);
  answer(slow, 3);
  report(3, 5);
  fleet.expire(11);
  expect(fleet.totals).toEqual({
    sent: 4,
    answered: 2,
    unanswered: 1,
    lateShare: 2 / 3,
    meanLatency: 2,
    maxLatency: 3,
  });
});

test("a repeated, foreign or overdue reply is ignored", () => {
  const { fleet, report, answer } = newFleet();
  const [first, second] = [report(0, 0), report(1, 0)];
  expect(answer({ ...first, id: "another-fleet-0" }, 1)).toBeNull();
  expect([answer(first, 1), answer(first, 2), answer(second, 11)]).toEqual([1, null, null]);
  expect(fleet.totals.answered).toBe(1);
});

test("a vehicle follows the advice, and reports each outcome once, on its next status that goes out", () => {
  const { fleet, report, answer } = newFleet();
  report(0, 0);
  answer(report(0, 10), 10.5);
  fleet.expire(11);
  report(0, 11, false);
  expect(report(0, 12)).toMatchObject({ speed: 5, roundtrips: [0.5], unanswered: 1 });
  expect(report(0, 13)).toMatchObject({ roundtrips: [], unanswered: 0 });
});

test("the outcomes of vehicles that have left are still reported", () => {
  const { fleet, report, answer } = newFleet();
  const [early, late] = [report(1, 0), report(2, 0), report(3, 0)];
  answer(early, 0.5);
  for (const vehicle of [1, 2, 3]) fleet.leave(vehicle);
  answer(late, 4);
  fleet.expire(11);
  expect(report(0, 11)).toMatchObject({ roundtrips: [0.5, 4], unanswered: 1 });
});

test("thousands of awaited statuses each keep their own time, as older ones come and go", () => {
  const { fleet, report, answer } = newFleet();
  for (let count = 0; count < 700; count++) report(0, -20);
  fleet.expire(0);
  const statuses = Array.from({ length: 5000 }, (_, index) => report(index % 7, index / 1000));
  expect(answer({ ...statuses[0], seq: statuses[0].seq + 0.5 }, 6)).toBeNull();
  expect(answer({ ...statuses[0], seq: statuses[0].seq + 8192 }, 6)).toBeNull();
  expect(statuses.map((status) => answer(status, 6))).toEqual(statuses.map((_, index) => 6 - index / 1000));
  expect([fleet.inFlight, fleet.totals.unanswered]).toEqual([0, 700]);
});

test("statuses that never left are unanswered in the totals, and are not held against the cluster afterwards", () => {
  const { fleet, report } = newFleet();
  for (let now = 0; now < 1500; now++) report(0, now, false);
  fleet.expire(2000);
  expect([fleet.totals.unanswered, report(0, 2000).unanswered]).toEqual([1500, 0]);
});

test("a long silence is reported in statuses that are small enough to be accepted", () => {
  const { fleet, report } = newFleet();
  for (let now = 0; now < 1500; now++) report(0, now);
  fleet.expire(2000);
  expect([report(0, 2000).unanswered, report(0, 2001).unanswered]).toEqual([1000, 500]);
});

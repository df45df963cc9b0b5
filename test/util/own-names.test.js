import { hostname } from "node:os";
import { expect, test } from "vitest";
import { hostRefusal } from "../../src/util/own-names.ts";

test.for([
  ["127.0.0.1:9470", true, true],
  ["192.168.1.50", true, true],
  ["[::1]:1234", true, true],
  ["LOCALHOST.:80", true, true],
  [hostname(), true, true],
  ["Pi.Example.com:443", true, true],
  [undefined, true, true],
  ["daemon:9470", false, true],
  ["fuzzyscale_daemon:9470", false, true],
  ["some-manager.local:9470", false, true],
  ["rebound.example:9470", false, false],
  ["localhost.rebound.example", false, false],
  ["127.0.0.1.rebound.example", false, false],
  [`${hostname()}.rebound.example`, false, false],
  ["sub.pi.example.com", false, false],
  ["example.local.example", false, false],
  ["", false, false],
])("the Host %s is answered on loopback: %s; on a network: %s", ([host, ...answered]) => {
  expect(["127.0.0.1", "0.0.0.0"].map((on) => hostRefusal(host, on, ["pi.example.com"]) === null)).toEqual(answered);
});

import { defineConfig } from "vitest/config";

// No test leaves this machine, and Node would read these certificates at each of thousands of starts.
delete process.env.NODE_EXTRA_CA_CERTS;

/**
 * These hold real replicas to a latency or a rate. They mostly wait, so three share two cores well, but a test that
 * computes beside them would starve them.
 */
const REAL_TIME = [
  "test/{faults,loop}/**/*.test.js",
  "test/dashboard/live.test.js",
  "test/traffic/experiment/{cluster,local}.test.js",
  "test/adapters/monitors/prometheus-live.test.js",
  "test/stack/running.test.js",
  "test/traffic/generator.test.js",
];

/** These start no other program, and wait for no real time. The longest simulations are left to `npm test`. */
const UNIT = [
  "test/core/**/!(year|predictive-story|predictive-incidents|predictive-plants|predictive-history|predictive-outcomes|measurements|prediction|stability).test.js",
  "test/qpn/**/!(statistics|exact|firing|strategies).test.js",
  "test/{config,util}/**/*.test.js",
  "test/layers.test.js",
  "test/adapters/monitors/{exposition,prometheus,proxies,queue-window,scrape}.test.js",
  "test/adapters/platforms/{docker,stack,swarm}.test.js",
  "test/analysis/backtest/{target,words}.test.js",
  "test/daemon/{alerts,calibration-schedule,faults,totals}.test.js",
  "test/daemon/explain/{at-option,audit,explanation}.test.js",
  "test/daemon/journal/{damage,returning}.test.js",
  "test/field/schedules.test.js",
  "test/provider/{reply-parser,swarm-rules}.test.js",
  "test/setup/cluster/{disk-guard,health}.test.js",
  "test/setup/init/proposal.test.js",
  "test/traces/{exports,programs,units}.test.js",
  "test/traffic/{advice,fleet,load}.test.js",
];

/** Unit tests that replace a module or add to its tables, and so need a process each. The others load the source once. */
const ISOLATED = [
  "test/adapters/monitors/history.test.js",
  "test/adapters/platforms/toy.test.js",
  "test/core/policies/new-policy.test.js",
  "test/daemon/{observer,past-load}.test.js",
  "test/daemon/journal/journal.test.js",
  "test/util/memory.test.js",
];

function project(name, groupOrder, settings) {
  return {
    test: {
      name,
      sequence: { groupOrder },
      setupFiles: "test/support/seed.js",
      restoreMocks: true,
      testTimeout: 60_000,
      hookTimeout: 60_000,
      expect: { requireAssertions: true, poll: { timeout: 15_000 } },
      ...settings,
    },
  };
}

export default defineConfig({
  test: {
    globalSetup: "test/support/build.js",
    projects: [
      project("unit", 1, { include: UNIT, exclude: ISOLATED, isolate: false, maxWorkers: 3 }),
      project("unit-isolated", 1, { include: ISOLATED, maxWorkers: 3 }),
      project("main", 1, {
        include: ["test/**/*.test.js"],
        exclude: [...UNIT, ...ISOLATED, ...REAL_TIME],
        isolate: false,
        maxWorkers: 3,
      }),
      project("real-time", 2, { include: REAL_TIME, maxWorkers: 3 }),
    ],
  },
});

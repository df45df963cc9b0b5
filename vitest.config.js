import { defineConfig } from "vitest/config";

/**
 * These hold real replicas to a latency or a rate. They mostly wait, so two share two cores well, but a test that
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

function project(name, groupOrder, settings) {
  return {
    test: {
      name,
      sequence: { groupOrder },
      setupFiles: "test/support/seed.js",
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
      project("main", 1, { include: ["test/**/*.test.js"], exclude: REAL_TIME, maxWorkers: 3 }),
      project("real-time", 2, { include: REAL_TIME, maxWorkers: 2 }),
    ],
  },
});

import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.js"],
    globalSetup: "test/support/build.js",
    setupFiles: "test/support/seed.js",
    // Many tests run real servers and replicas; side by side they would starve each other on a small machine.
    fileParallelism: false,
    testTimeout: 30_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 15_000 } },
  },
});

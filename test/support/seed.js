import fc from "fast-check";

fc.configureGlobal({ seed: 2021, numRuns: 200 });

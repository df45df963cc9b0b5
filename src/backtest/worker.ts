import { serveJobs } from "../support/worker-pool.ts";
import { runJob } from "./job.ts";

serveJobs(runJob);

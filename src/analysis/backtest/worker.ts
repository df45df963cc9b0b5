import { serveJobs } from "../../util/worker-pool.ts";
import { runJob } from "./job.ts";

serveJobs(runJob);

import { serveJobs } from "../../util/worker-pool.ts";
import { type Job, runJob } from "./job.ts";
import { checkSeeds, type SeedJob } from "./seeds.ts";

serveJobs((job: Job | SeedJob) => ("known" in job ? checkSeeds(job) : runJob(job)));

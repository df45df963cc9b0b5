import { serveJobs } from "../../util/worker-pool.ts";
import { type ClusterJob, runClusterJob } from "./cluster/job.ts";
import { type Job, runJob } from "./job.ts";

serveJobs((job: Job | ClusterJob) => ("arrangement" in job ? runClusterJob(job) : runJob(job)));

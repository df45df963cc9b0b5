import { Option } from "commander";

export function fileOption(): Option {
  return new Option("--file <file>", "the cluster file").default("cluster.yml");
}

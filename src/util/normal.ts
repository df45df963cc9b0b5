/** The chance that a standard normal value exceeds `z`, by Börjesson and Sundberg's formula: within 0.3 % in the tail. */
export function normalTail(z: number): number {
  if (z < 0) return 1 - normalTail(-z);
  return Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI) / (0.661 * z + 0.339 * Math.sqrt(z * z + 5.51));
}

/** The chance that a lognormal value exceeds `times` its mean. `sigma` is the deviation of its logarithm. */
export function lognormalTail(times: number, sigma: number): number {
  return times > 0 ? normalTail(Math.log(times) / sigma + sigma / 2) : 1;
}

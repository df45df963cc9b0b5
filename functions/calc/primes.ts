/** How many primes there are up to `limit`. Trial division, because the point is to use CPU and no memory. */
export function countPrimes(limit: number): number {
  let count = limit >= 2 ? 1 : 0;
  for (let candidate = 3; candidate <= limit; candidate += 2) {
    let divisor = 3;
    while (divisor * divisor <= candidate && candidate % divisor !== 0) divisor += 2;
    if (divisor * divisor > candidate) count++;
  }
  return count;
}

// The elasticity metrics of SPEC Research (Herbst et al., ICAC 2013 and TOMPECS 2018). Shares are from 0 to 1.

export interface Elasticity {
  /** θU and θO: the mean of the replicas that are missing, or spare, as a share of the demand. */
  readonly underAccuracy: number;
  readonly overAccuracy: number;
  /** τU and τO: the share of the time with too few, or too many. */
  readonly underTimeshare: number;
  readonly overTimeshare: number;
  /** The share of the steps in which supply and demand do not move the same way. */
  readonly instability: number;
  /** Changes of supply less changes of demand, in an hour. Above zero is nervous, below it sluggish. */
  readonly jitter: number;
}

/** Takes demand and supply at even steps. */
export class ElasticityTally {
  #steps = 0;
  #demand = 0;
  #supply = 0;
  #missing = 0;
  #spare = 0;
  #under = 0;
  #over = 0;
  #unlike = 0;
  #extraChanges = 0;

  add(demand: number, supply: number): void {
    if (this.#steps++ > 0) {
      const [demandMove, supplyMove] = [Math.sign(demand - this.#demand), Math.sign(supply - this.#supply)];
      if (demandMove !== supplyMove) this.#unlike++;
      this.#extraChanges += Math.abs(supplyMove) - Math.abs(demandMove);
    }
    const gap = (supply - demand) / Math.max(1, demand);
    if (gap < 0) {
      this.#missing -= gap;
      this.#under++;
    } else if (gap > 0) {
      this.#spare += gap;
      this.#over++;
    }
    this.#demand = demand;
    this.#supply = supply;
  }

  result(stepSeconds: number): Elasticity {
    const steps = Math.max(1, this.#steps);
    return {
      underAccuracy: this.#missing / steps,
      overAccuracy: this.#spare / steps,
      underTimeshare: this.#under / steps,
      overTimeshare: this.#over / steps,
      instability: this.#unlike / Math.max(1, steps - 1),
      jitter: (3600 * this.#extraChanges) / (steps * stepSeconds),
    };
  }
}

/** Above 1 is better than the baseline. Null if a metric is zero, which would make it zero or infinite. */
export function elasticSpeedup(baseline: Elasticity, candidate: Elasticity): number | null {
  const product = (of: Elasticity): number => of.underAccuracy * of.overAccuracy * of.underTimeshare * of.overTimeshare;
  return product(baseline) > 0 && product(candidate) > 0 ? (product(baseline) / product(candidate)) ** (1 / 4) : null;
}

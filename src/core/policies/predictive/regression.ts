// Least squares that learns as it goes and forgets slowly.

export interface Regression {
  /** Row by row, the lower triangle of the sums of the inputs' products. */
  readonly products: Float64Array;
  /** The sums of each input times the outcome. */
  readonly moments: Float64Array;
  readonly weights: Float64Array;
}

/** As if this many seconds had shown that no input matters, so that a few odd moments cannot lead it astray. */
const RIDGE_SECONDS = 20;

const zeros = (length: number): Float64Array => new Float64Array(length);
const at = (row: number, column: number): number => (row * (row + 1)) / 2 + column;

export function emptyRegression(inputs: number): Regression {
  return { products: zeros(at(inputs, 0)), moments: zeros(inputs), weights: zeros(inputs) };
}

export function estimate({ weights }: Regression, inputs: readonly number[]): number {
  let sum = 0;
  for (let i = 0; i < inputs.length; i++) sum += (weights[i] ?? 0) * (inputs[i] ?? 0);
  return sum;
}

export function addCase(regression: Regression, inputs: readonly number[], outcome: number, seconds: number): void {
  const { products, moments } = regression;
  for (let row = 0, index = 0; row < inputs.length; row++) {
    const weighted = seconds * (inputs[row] ?? 0);
    moments[row] = (moments[row] ?? 0) + weighted * outcome;
    for (let column = 0; column <= row; column++, index++)
      products[index] = (products[index] ?? 0) + weighted * (inputs[column] ?? 0);
  }
}

/** Keeps the share `kept` of the evidence, and solves for the weights by elimination. */
export function refit(regression: Regression, kept: number): void {
  const { products, moments, weights } = regression;
  for (const sums of [products, moments]) sums.set(sums.map((sum) => sum * kept));
  const size = moments.length;
  const ridge = RIDGE_SECONDS + (1e-4 / size) * moments.reduce((sum, _, row) => sum + (products[at(row, row)] ?? 0), 0);
  const rows = Array.from(moments, (moment, row) =>
    zeros(size + 1).map((_, j) =>
      j === size ? moment : (products[at(Math.max(row, j), Math.min(row, j))] ?? 0) + (j === row ? ridge : 0),
    ),
  );
  for (const [column, pivot] of rows.entries()) {
    for (const row of rows) {
      const factor = row === pivot ? 0 : (row[column] ?? 0) / (pivot[column] ?? 1);
      for (let j = column; j <= size; j++) row[j] = (row[j] ?? 0) - factor * (pivot[j] ?? 0);
    }
  }
  weights.set(rows.map((row, index) => (row[size] ?? 0) / (row[index] ?? 1)));
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Rows as columns that line up. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  for (const row of rows) {
    const cells = row.map((cell, column) => cell.padEnd(width(column)));
    process.stdout.write(`${cells.join("  ").trimEnd()}\n`);
  }
}

/** A remark for the person at the terminal. It goes to stderr, so stdout stays the result alone. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

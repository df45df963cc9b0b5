/** A line on stderr that a terminal redraws in place. In a pipe only the lines that are kept appear. */
export const liveLine = {
  show(text: string): void {
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`);
  },
  keep(text: string): void {
    liveLine.show("");
    process.stderr.write(`${text}\n`);
  },
};

import { expect, test } from "vitest";
import { readTrace } from "../../src/traces/read-trace.ts";
import { scratch, scratchFile } from "../support/files.js";

async function read(text, options) {
  const { times, rates, step } = await readTrace(scratchFile("t.csv", text), options);
  return { times: [...times], rates: [...rates], step };
}

test("a count is per interval, and a missing row or value is a gap", async () => {
  const text =
    "timestamp,count\n1970-01-01T00:00:00Z,60\n1970-01-01T01:01:00+01:00,0\n1970-01-01 00:02,\n1970-01-01T00:10:00Z,30\n";
  expect(await read(text)).toEqual({ times: [0, 60, 600], rates: [1, 0, 0.5], step: 60 });
});

test("a column named rate is per second, unless a flag says otherwise", async () => {
  const text = "\ufefftime,Rate,cars\r\n0,5,20\r\n10,7.5,40\r\n\r\n";
  expect((await read(text, { column: "rate" })).rates).toEqual([5, 7.5]);
  expect((await read(text, { column: "rate", unit: "count" })).rates).toEqual([0.5, 0.75]);
  expect((await read(text, { column: "cars" })).rates).toEqual([2, 4]);
  expect((await read(text, { column: "cars", unit: "rate" })).rates).toEqual([20, 40]);
});

test.for([
  ["", "t.csv: a trace needs a header"],
  ["time,count\n0,1\n", "at least two rows"],
  ["0,1\n60,2\n", "t.csv:1: expected a header"],
  ["time,a,b\n0,1,2\n", 't.csv:1: cannot tell the value column among "a", "b"; name it with --column'],
  ["time,count\n0,1\n60,many\n", 't.csv:3: "many" is not a number'],
  ["time,count\n0,1\n60,-4\n", 't.csv:3: "-4" is not a number of zero or more'],
  ["time,count\n0,1\n60,1,5\n", "t.csv:3: the row has 3 fields"],
  ["time,count\n2023-02-30T00:00:00Z,1\n", 't.csv:2: "2023-02-30T00:00:00Z" is not a time'],
  ["time,count\n60,1\n60,2\n", 't.csv:3: "60" is not after the previous row'],
  ["date,count\n20240301,1\n20240302,2\n", "t.csv: times such as 20240301 look like dates"],
  ["hour,count\n2024030107,1\n2024030108,2\n", "t.csv: times such as 2024030107 look like dates"],
  ["Cars on the ramp,\ntime,count\n0,1\n", "t.csv:1: expected a header"],
  ["time,rate\n0,1\n60,9.97e36\n", 't.csv:3: "9.97e36" is too large'],
  ['time,count\n0,"1\n', "t.csv:2: not valid CSV"],
])("a bad trace is refused with its line: %#", async ([text, problem]) => {
  await expect(read(text)).rejects.toMatchObject({ exitCode: 2, message: expect.stringContaining(problem) });
});

test("a row number or a count is not taken for the time", async () => {
  await expect(read("id,when,count\n1,2024-01-01,6\n2,2024-01-02,12\n", { column: "count" })).rejects.toThrow(
    't.csv:2: cannot tell whether "1" or "2024-01-01" is the time',
  );
  expect(await read("count,ts\n6,600\n12,660\n")).toEqual({ times: [600, 660], rates: [0.1, 0.2], step: 60 });
});

test("a file that cannot be read is named", async () => {
  await expect(readTrace(`${scratch()}/none.csv`)).rejects.toThrow("none.csv: cannot read the trace: no such file");
  await expect(readTrace(scratch())).rejects.toThrow("it is a directory");
});

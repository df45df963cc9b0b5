import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { toCsv } from "../../src/util/csv.ts";

test("numbers and truth values are written as they are, and what is unknown as nothing", () => {
  expect(toCsv([[-2, 1e-7, true, false, null, undefined, "a"]])).toBe("-2,1e-7,true,false,,,a\n");
});

test.for(["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1"])("%j is not left as a formula", (text) => {
  expect(parse(toCsv([[text]]))).toEqual([[`'${text}`]]);
});

test.for(["a,b", 'a"b', "a\nb", "a\rb", "a;=1", "a\t=1"])("%j stays one field, whatever the delimiter", (text) => {
  expect(parse(toCsv([[text, 1]]), { delimiter: [",", ";", "\t"] })).toEqual([[text, "1"]]);
});

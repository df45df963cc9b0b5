import { validate } from "node-cron";

const NAMES = [
  ..."january february march april may june july august september october november december".split(" "),
  ..."monday tuesday wednesday thursday friday saturday sunday".split(" "),
].flatMap((name) => [name, name.slice(0, 3)]);
const WORD = new RegExp(`^(\\d{1,4}[lw]?|lw?|(${NAMES.join("|")})l?|@[a-z]+)$`, "i");
const MOST_LENGTH = 500;

/** The library alone would count out the range 0-999999999 before refusing it, and take "jan1" for November. */
export function isCron(text: string): boolean {
  const words = text.match(/[@a-z\d]+/gi) ?? [];
  return text.length <= MOST_LENGTH && words.every((word) => WORD.test(word)) && validate(text);
}

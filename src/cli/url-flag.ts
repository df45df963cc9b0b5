import { httpUrl } from "../config/values.ts";
import { InputError } from "../util/errors.ts";

/** Checks the value of `flag`. Only a bare HOST:PORT is repeated in the refusal, because a URL may hold a secret. */
export function urlIn(flag: string, text: string): string {
  if (httpUrl.safeParse(text).success) return text;
  if (/^https?:\/\//i.test(text))
    throw new InputError(`${flag}: expected a URL such as http://HOST:PORT, with no login`);
  const meant = /^[\w.-]+(:\d{1,5})?$/.test(text) ? text : "HOST:PORT";
  throw new InputError(`${flag}: expected a URL that starts with http:// or https://, such as http://${meant}`);
}

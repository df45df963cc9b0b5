// The dashboard's files. They are read at each request, so a daemon that nobody looks at pays nothing for them.
import { readFile } from "node:fs/promises";
import type { ServerResponse } from "node:http";
import { packagePath } from "../../util/files.ts";
import { sendText } from "../../util/http-server.ts";

export interface PageFile {
  readonly name: string;
  readonly type: string;
}

export const PAGE_FILES: ReadonlyMap<string, PageFile> = new Map([
  ["/", { name: "index.html", type: "text/html" }],
  ["/dashboard.js", { name: "dashboard.js", type: "text/javascript" }],
  ["/dashboard.css", { name: "dashboard.css", type: "text/css" }],
]);

/** The browser itself then refuses any request to another host, and any script that a name might smuggle in. */
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

export async function sendPageFile(response: ServerResponse, { name, type }: PageFile): Promise<void> {
  const text = await readFile(packagePath("dist", "dashboard", name), "utf8");
  response.setHeader("content-security-policy", POLICY).setHeader("cache-control", "no-cache");
  sendText(response, 200, text, `${type}; charset=utf-8`);
}

// Pages that need nothing else: no script, and their style inside.
import { escaped } from "./line-chart.ts";

const STYLE = `
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin-top: 2rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem } dt { color: #666 } dd { margin: 0; overflow-wrap: anywhere }
.wide { overflow-x: auto } svg { display: block; margin: .5rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #ddd; text-align: right } tr > :first-child { text-align: left; padding-left: 0 }
code { white-space: nowrap } .missed { color: #b3400a } small { color: #666 }
p, li { overflow-wrap: anywhere } .wide + .wide { margin-top: 1rem } .answer { font-size: 1.15rem; font-weight: 600 }
tr > :first-child { position: sticky; left: 0; background: #fff }
@media (max-width: 40rem) {
  body { margin: 1rem auto } ul { padding-left: 1.2rem } th, td { padding: .25rem .5rem }
  dl { display: block } dd { margin-bottom: .4rem }
  tr > :first-child { box-sizing: border-box; min-width: 8.5rem; max-width: 8.5rem; white-space: normal; overflow-wrap: anywhere }
}`;

export const tag = (name: string, text: string): string => `<${name}>${escaped(text)}</${name}>`;
export const wide = (markup: string): string => `<div class="wide" tabindex="0">${markup}</div>`;

export function table(
  [heading = [], ...rows]: readonly string[][],
  isMissed: (row: number) => boolean = () => false,
): string {
  const cells = (name: string, row: readonly string[]): string => row.map((cell) => tag(name, cell)).join("");
  const body = rows.map((row, i) => `<tr${isMissed(i) ? ' class="missed"' : ""}>${cells("td", row)}</tr>`);
  return wide(`<table><tr>${cells("th", heading)}</tr>\n${body.join("\n")}</table>`);
}

export function link(address: string, text: string): string {
  return `<a href="${escaped(address).replaceAll('"', "%22")}">${escaped(text)}</a>`;
}

export function htmlPage(title: string, body: readonly string[]): string {
  return [
    '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    tag("title", title),
    `<style>${STYLE}</style>`,
    tag("h1", title),
    ...body,
    "</html>\n",
  ].join("\n");
}

import { overflowOf, startBrowser } from "../../dashboard/support.js";

/** A page on a screen 390 px wide: how far it overflows, and for each table with costs, whether all are in view. */
export async function onPhone(context, html) {
  const { page } = await startBrowser(context);
  await page.setViewportSize({ width: 390, height: 844 });
  await page.setContent(html);
  const costsShown = await page
    .locator("th", { hasText: /^cost$/ })
    .evaluateAll((headings) =>
      headings.map(
        (heading) => heading.getBoundingClientRect().right <= heading.closest(".wide").getBoundingClientRect().right,
      ),
    );
  return { overflow: await overflowOf(page), costsShown };
}

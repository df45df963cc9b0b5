/** A fact that a step found, under its title. */
export function note(text) {
  console.log(text.replace(/^/gm, "        "));
}

/** Announces `work`, and says how it ended and how long it took. */
export async function timed(title, work) {
  const start = performance.now();
  const finish = (verdict) => console.log(`${verdict} ${title} (${Math.round((performance.now() - start) / 1000)} s)`);
  console.log(`...     ${title}`);
  try {
    const result = await work();
    finish("ok     ");
    return result;
  } catch (error) {
    finish("FAILED ");
    throw error;
  }
}

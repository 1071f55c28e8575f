/** The normal quantile for 95% confidence. */
const Z = 1.959964;

/** The Wilson score interval at 95%. */
export function wilsonInterval(hits: number, total: number): [low: number, high: number] {
  if (total === 0) return [0, 1];
  const centre = (hits + Z ** 2 / 2) / (total + Z ** 2);
  const reach = (Z * Math.sqrt((hits * (total - hits)) / total + Z ** 2 / 4)) / (total + Z ** 2);
  return [Math.max(0, centre - reach), Math.min(1, centre + reach)];
}

/** McNemar's exact test, two-sided: the chance of a split this uneven between two runs that are equally good. */
export function mcNemarP(gained: number, lost: number): number {
  const changed = gained + lost;
  // In logarithms, since 2 ** -changed is 0 from 1,075 on.
  let logChance = -changed * Math.LN2;
  let tail = 0;
  for (let count = 0; count <= Math.min(gained, lost); count += 1) {
    tail += Math.exp(logChance);
    logChance += Math.log((changed - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}

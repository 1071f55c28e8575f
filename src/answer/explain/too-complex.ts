/** Thrown at the first part of a query that has no wording, so that none is ever passed over. */
export class TooComplex extends Error {
  override name = 'TooComplex';
}

export function giveUp(): never {
  throw new TooComplex();
}

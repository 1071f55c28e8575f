import type { Reviewed } from '../../store/examples/review.ts';

/** Where an example stands. Only its `problem`, which is left out, could quote it. */
export function standingWords({ status, problem, conflict, level }: Reviewed): string {
  if (status !== 'active') return status;
  if (problem !== null) return 'set aside';
  return conflict === null ? level : `${level}, in conflict: another example of this question gives a different result`;
}

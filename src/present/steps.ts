import type { Findings } from '../store/outcome.ts';

export const STEPS_TITLE = 'How this was worked out:';

/** The steps of an answer's explanation, as literal text. */
export function explanationSteps({ explanation = '' }: Findings): string[] {
  return explanation.split('\n').filter((step) => step.trim());
}

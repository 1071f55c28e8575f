import type { Use } from './usage-report.ts';

const whole = (count: number) => count.toLocaleString('en-US');

/** A use's figures as people read them. */
export function useWords({
  questions,
  answered,
  up,
  down,
  promptTokens,
  completionTokens,
  spend,
  unpricedTokens,
}: Use) {
  const dollars =
    spend > 0 && spend < 0.005 ? 'under $0.01' : spend.toLocaleString('en-US', { style: 'currency', currency: 'USD' });
  return {
    questions: whole(questions),
    answered: whole(answered),
    thumbsUp: up + down === 0 ? 'no votes' : `${Math.round((100 * up) / (up + down))}% of ${whole(up + down)}`,
    tokens: whole(promptTokens + completionTokens),
    spend: unpricedTokens === 0 ? dollars : spend === 0 ? 'no price set' : `${dollars}, and some with no price`,
  };
}

import type { Effect, InboxDraft, TroublingQuestion } from './inbox.ts';

// The sentences of the inbox, which the terminal and Slack share. They are literal text, never markup.

const CHANGES: Record<Effect['change'], string> = {
  'other-result': 'would give another result',
  'may-differ': 'may give another result',
  'set-aside': 'would not be reused until it is verified again',
};

/** A line for each verified answer that a draft would change, up to `most` of them. */
export function effectLines(
  { effects, privateEffects, losses }: InboxDraft,
  most = Number.POSITIVE_INFINITY,
): string[] {
  if (!effects) return ['What it would change cannot be worked out just now.'];
  const rest = effects.slice(most).length + privateEffects;
  const lines = effects.slice(0, most).map(({ question, change }) => `“${question}” ${CHANGES[change]}.`);
  if (rest > 0) lines.push(`Further verified answers that it would change: ${rest}.`);
  return [
    ...(lines.length > 0 ? lines : ['It would change no verified answer.']),
    ...losses.map((loss) => `If it is accepted: ${loss}`),
  ];
}

export function troubleWords({ declined, votedDown }: TroublingQuestion): string {
  const times = (count: number) => (count === 1 ? 'once' : `${count} times`);
  return [declined > 0 && `declined ${times(declined)}`, votedDown > 0 && `voted down ${times(votedDown)}`]
    .filter(Boolean)
    .join(', ');
}

import type { ActionsBlock, ContextActionsBlock, PlainTextElement } from '@slack/types';

export type Thumb = 'up' | 'down';

export const VOTE_ACTION = /^vote(?:_up|_down)?$/;

const RIGHT: PlainTextElement = { type: 'plain_text', text: 'Right: save as an example' };
const WRONG: PlainTextElement = { type: 'plain_text', text: 'Wrong' };

export function feedbackButtons(questionId: string): ContextActionsBlock {
  return {
    type: 'context_actions',
    elements: [
      {
        type: 'feedback_buttons',
        action_id: 'vote',
        positive_button: { text: RIGHT, value: `up:${questionId}` },
        negative_button: { text: WRONG, value: `down:${questionId}` },
      },
    ],
  };
}

/** The same votes, from blocks that every Slack surface accepts. */
export function ordinaryButtons(questionId: string): ActionsBlock {
  return {
    type: 'actions',
    elements: [
      { type: 'button', action_id: 'vote_up', text: RIGHT, value: `up:${questionId}` },
      { type: 'button', action_id: 'vote_down', text: WRONG, value: `down:${questionId}` },
    ],
  };
}

export function readVote(value: unknown): { thumb: Thumb; questionId: string } | undefined {
  const [, thumb, questionId] = /^(up|down):(.+)$/.exec(String(value)) ?? [];
  return questionId ? { thumb: thumb === 'up' ? 'up' : 'down', questionId } : undefined;
}

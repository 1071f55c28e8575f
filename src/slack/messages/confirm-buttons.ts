import type { ActionsBlock } from '@slack/types';
import type { Decision } from '../../jobs/decide-question.ts';

export const CONFIRM_ACTION = /^confirm_(?:go|cancel)$/;

export function confirmButtons(questionId: string, calls: number): ActionsBlock {
  const button = (choice: 'go' | 'cancel', text: string) =>
    ({
      type: 'button',
      action_id: `confirm_${choice}`,
      text: { type: 'plain_text', text },
      value: `${choice}:${calls}:${questionId}`,
    }) as const;
  return { type: 'actions', elements: [button('go', 'Go ahead'), button('cancel', 'Cancel')] };
}

export function readDecision(value: unknown): (Decision & { questionId: string }) | undefined {
  const [, choice, calls, questionId] = /^(go|cancel):(\d{1,9}):(.+)$/.exec(String(value)) ?? [];
  return questionId ? { goAhead: choice === 'go', calls: Number(calls), questionId } : undefined;
}

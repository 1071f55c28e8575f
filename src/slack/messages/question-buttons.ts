import type { ActionsBlock, Button } from '@slack/types';
import { clip } from './clip.ts';
import type { Exchange } from './exchange.ts';

export const DECIDE_ACTION = /^(?:confirm_(?:go|cancel)|reading_\d+|database_\d+)$/;
export const STOP_ACTION = 'stop';
export const REPEAT_ACTION = 'repeat';

// Slack's limits for the buttons in a block, and for the text on one.
export const MAX_CHOICES = 25;
const MAX_LABEL_CHARS = 75;

/** A value is the button's kind, what it chose and the question's id. Nothing in it is trusted without a check. */
export interface Pressed {
  kind: 'go' | 'cancel' | 'reading' | 'database';
  chosen: string;
  questionId: string;
}

export function button(actionId: string, label: string, value: string): Button {
  const text = clip(label.trim() || '(blank)', MAX_LABEL_CHARS);
  return { type: 'button', action_id: actionId, text: { type: 'plain_text', text, emoji: false }, value };
}

/** The buttons that the message has in its present state, besides the thumbs. */
export function questionButtons(exchange: Exchange): ActionsBlock[] {
  const elements = buttonsFor(exchange).slice(0, MAX_CHOICES);
  return elements.length > 0 ? [{ type: 'actions', elements }] : [];
}

/** Numbered where a button would cut one short, so that the buttons can be told apart. */
export function readingLabels(readings: string[]): string[] {
  const isCut = readings.some((reading) => reading.length > MAX_LABEL_CHARS);
  return isCut ? readings.map((reading, index) => `${index + 1}. ${reading}`) : readings;
}

export function readPressed(value: unknown): Pressed | undefined {
  const [, kind, chosen, questionId] = /^(go|cancel|reading|database):(\w+):(.+)$/.exec(String(value)) ?? [];
  return chosen && questionId ? { kind: kind as Pressed['kind'], chosen, questionId } : undefined;
}

function buttonsFor({ outcome, questionId, mayRepeat, isScheduled }: Exchange): Button[] {
  const value = (kind: Pressed['kind'], chosen: string | number) => `${kind}:${chosen}:${questionId}`;
  switch (outcome?.status) {
    case undefined:
      return isScheduled ? [] : [button(STOP_ACTION, 'Stop', questionId)];
    case 'answered':
      return mayRepeat ? [button(REPEAT_ACTION, 'Repeat this', questionId)] : [];
    case 'confirm':
      return [
        button('confirm_go', 'Go ahead', value('go', outcome.calls)),
        button('confirm_cancel', 'Cancel', value('cancel', outcome.calls)),
      ];
    case 'clarify':
      return readingLabels(outcome.readings).map((label, at) => button(`reading_${at}`, label, value('reading', at)));
    case 'choose':
      return outcome.choices.map(({ label, channelId }, at) =>
        button(`database_${at}`, label, value('database', channelId)),
      );
    default:
      return [];
  }
}

import type { ActionsBlock, Button } from '@slack/types';
import stringWidth from 'string-width';
import type { Reply } from '../../answer/outcome.ts';
import { clip } from '../../core/text.ts';
import type { Exchange } from './exchange.ts';

export const DECIDE_ACTION = /^(?:confirm_(?:go|cancel)|reading_\d+|database_\d+)$/;
export const STOP_ACTION = 'stop';
export const REPEAT_ACTION = 'repeat';

// Slack's limits for the buttons in a block, and for the text on one.
export const MAX_CHOICES = 25;
const MAX_LABEL_CHARS = 75;
// Slack shows only about this many narrow characters of a label. A Chinese character is as wide as two.
const MAX_LABEL_WIDTH = 30;
const WORDS = new Intl.Segmenter(undefined, { granularity: 'word' });

/** A value is the button's kind, what it chose and the question's id. Nothing in it is trusted without a check. */
export interface Pressed {
  kind: 'go' | 'cancel' | 'reading' | 'database';
  chosen: string;
  questionId: string;
}

export function button(actionId: string, label: string, value: string): Button {
  const whole = label.trim() || '(blank)';
  let maxChars = MAX_LABEL_CHARS;
  while (stringWidth(clip(whole, maxChars)) > MAX_LABEL_WIDTH) maxChars--;
  const text = clip(whole, maxChars);
  return { type: 'button', action_id: actionId, text: { type: 'plain_text', text, emoji: false }, value };
}

/** The buttons that the message has in its present state, besides the thumbs. */
export function questionButtons(exchange: Exchange): ActionsBlock[] {
  const elements = buttonsFor(exchange).slice(0, MAX_CHOICES);
  return elements.length > 0 ? [{ type: 'actions', elements }] : [];
}

/**
 * What the asker can choose from: each choice in full, for the message, and as its button's label. If a button would
 * cut one short, all are numbered, and the labels leave out the words that all start with.
 */
export function choicesOf(outcome: Reply): { full: string; label: string }[] {
  const offered = outcome.status === 'choose' ? outcome.choices.map(({ label }) => label) : [];
  const choices = (outcome.status === 'clarify' ? outcome.readings : offered).slice(0, MAX_CHOICES);
  if (choices.every((choice) => stringWidth(choice) <= MAX_LABEL_WIDTH)) {
    return choices.map((choice) => ({ full: choice, label: choice }));
  }
  const start = sharedStart(choices);
  return choices.map((choice, index) => ({
    full: `${index + 1}. ${choice}`,
    label: `${index + 1}. ${start > 0 ? '…' : ''}${choice.slice(start)}`,
  }));
}

/** The index of the last word that all texts reach with the same words before it. */
function sharedStart([first = '', ...others]: string[]): number {
  const isShared = (index: number) =>
    others.every((other) => other.length > index && other.startsWith(first.slice(0, index)));
  const starts = [...WORDS.segment(first)].filter(({ isWordLike }) => isWordLike).map(({ index }) => index);
  return others.length > 0 ? (starts.findLast(isShared) ?? 0) : 0;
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
      return choicesOf(outcome).map(({ label }, at) => button(`reading_${at}`, label, value('reading', at)));
    case 'choose':
      return choicesOf(outcome).map(({ label }, at) =>
        button(`database_${at}`, label, value('database', outcome.choices[at]?.channelId ?? '')),
      );
    default:
      return [];
  }
}

import { hash } from 'node:crypto';
import type { InputBlock, KnownBlock, ModalView } from '@slack/types';
import type { Answered } from '../../answer/outcome.ts';
import { clip } from '../../core/text.ts';
import { header, paragraph, plain, preformatted, run, smallPrint } from '../messages/blocks.ts';
import { tableText } from '../messages/message-forms.ts';
import { counted } from '../messages/notices.ts';
import { fitResult } from '../messages/outline.ts';

// Slack's limit for a text input.
export const MAX_INPUT_CHARS = 3000;
const MAX_RESULT_CHARS = 2000;
const MAX_NOTE_CHARS = 600;

/** What the person is asked to confirm. */
export interface Preview {
  seal: string;
  blocks: KnownBlock[];
}

/** The first page of a form, or with a `preview` the one that asks to confirm it. `state` comes back with it. */
export function formPage(
  form: { id: string; title: string; submit: string; close: string },
  state: object,
  preview: Preview | undefined,
  blocks: KnownBlock[],
): ModalView {
  return {
    type: 'modal',
    callback_id: form.id,
    private_metadata: JSON.stringify({ ...state, seal: preview?.seal }),
    title: plain(form.title),
    submit: plain(preview ? 'Confirm' : form.submit),
    close: plain(form.close),
    blocks,
  };
}

export function textInput(
  id: string,
  label: string,
  value: string | undefined,
  { maxChars = MAX_INPUT_CHARS, optional = false },
): InputBlock {
  return {
    type: 'input',
    block_id: id,
    label: plain(label),
    optional,
    element: {
      type: 'plain_text_input',
      action_id: id,
      multiline: true,
      max_length: maxChars,
      initial_value: value || undefined,
    },
  };
}

/** A modal takes no table block. */
export function previewBlocks({ result, warnings, explanation }: Answered): KnownBlock[] {
  const notes = [...warnings.map((warning) => `⚠️ ${warning}`), ...(explanation ? [explanation] : [])];
  const fitted = result.rows.length > 0 ? fitResult(result, MAX_RESULT_CHARS) : undefined;
  return [
    header('Its result'),
    ...(notes.length > 0 ? [paragraph(run(notes.map((note) => clip(note, MAX_NOTE_CHARS)).join('\n')))] : []),
    ...(fitted ? [preformatted(tableText(fitted))] : []),
    smallPrint(
      ...(fitted?.cuts.length ? fitted.cuts : [counted(result.rows.length, 'row')]),
      ...(fitted?.legend ?? []),
    ),
  ];
}

/** Kept in a form beside a result, so that only what was shown can be confirmed. */
export function sealOf(...shown: unknown[]): string {
  return hash('sha256', JSON.stringify(shown), 'base64url');
}

export function closingPage(title: string, text: string): ModalView {
  return { type: 'modal', title: plain(title), close: plain('Close'), blocks: [paragraph(run(text))] };
}

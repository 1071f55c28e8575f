import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SlackViewMiddlewareArgs } from '@slack/bolt';
import type { KnownBlock, ModalView } from '@slack/types';
import { z } from 'zod';
import { asMember, type Member, RefusedError } from '../../app/access.ts';
import { UserError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import { warningText } from '../../present/warnings.ts';
import { untilStoreIsBack } from '../../store/backends/store-away.ts';
import { type Answered, type Findings, findingsOf } from '../../store/outcome.ts';
import {
  escapeText,
  header,
  input,
  noticeBlock,
  paragraph,
  plain,
  preformatted,
  run,
  smallPrint,
} from '../messages/blocks.ts';
import { fitResult } from '../messages/fit-result.ts';
import { counted, NOT_SAVED, refusalNotice } from '../messages/notices.ts';
import { fitSteps } from '../messages/outline.ts';
import { stepBlocks } from '../messages/rich-blocks.ts';
import { tableText } from '../messages/table-blocks.ts';
import { loggable } from '../slack-errors.ts';
import type { ListenerParts } from '../slack-parts.ts';

/** Slack's limit for a text input. */
export const MAX_INPUT_CHARS = 3000;
const MAX_RESULT_CHARS = 2000;
const MAX_NOTE_CHARS = 600;
const MAX_FAULT_CHARS = 500;
/** Slack waits 3 s for an ack. */
const ACK_BY_MS = 2000;
/** An update waits this long after the ack, because over HTTP it could otherwise overtake the ack. */
const AFTER_ACK_MS = 500;
/** The wait for a store that is away is short, because the person is looking at the form and can send it again. */
const STORE_WAIT_MS = 60_000;

const stateSchema = z.record(z.string(), z.string());

interface Submission {
  member: Member;
  /** The form's `private_metadata`, which only the bot can write. */
  state: Record<string, string | undefined>;
  /** The text in a field, or the value of its chosen option. */
  typed(input: string): string;
  /** Whether the form has such a field. */
  has(input: string): boolean;
}

/** Returns the form's next page, or a notice in Slack markup. A `UserError` or a refusal is shown as a notice. */
export type FormHandler = (parts: ListenerParts, submission: Submission) => Promise<ModalView | string>;

/** Turns a form into its next page. While that is slow, and if it fails, the form stays open with all that was typed. */
export async function replyToForm(parts: ListenerParts, args: SlackViewMiddlewareArgs, handle: FormHandler) {
  const { view, body, ack } = args;
  const { logger, workspace } = parts;
  const has = (input: string) => Object.hasOwn(view.state.values, input);
  const typed = (input: string) => {
    const field = view.state.values[input]?.[input];
    return (field?.selected_option ?? field)?.value?.trim() ?? '';
  };
  const again = (notice: string): ModalView => ({
    type: 'modal',
    callback_id: view.callback_id,
    private_metadata: view.private_metadata,
    title: view.title,
    submit: view.submit ?? undefined,
    close: view.close ?? undefined,
    blocks: [
      { ...noticeBlock(notice), block_id: 'notice' },
      ...(view.blocks as KnownBlock[])
        .filter(({ block_id }) => block_id !== 'notice')
        .map((block) => refilled(block, typed)),
    ],
  });
  const state = stateSchema.parse(JSON.parse(view.private_metadata));
  const submit = () => handle(parts, { member: asMember(body.user.id), state, typed, has });
  const next = untilStoreIsBack(submit, AbortSignal.timeout(STORE_WAIT_MS))
    .catch((error) => {
      if (error instanceof RefusedError) return refusalNotice(parts, error.refusal);
      if (error instanceof UserError) return escapeText(clip(error.message, MAX_FAULT_CHARS));
      logger.error({ error: loggable(error) }, 'Could not handle a form');
      return NOT_SAVED;
    })
    .then((page) => (typeof page === 'string' ? again(`⚠️ ${page}`) : page));

  const early = await Promise.race([next, sleep(ACK_BY_MS)]);
  await ack({ response_action: 'update', view: early ?? again('Working on it…') });
  if (early) return;
  const [late] = await Promise.all([next, sleep(AFTER_ACK_MS)]);
  await workspace.views.views.update({ view_id: view.id, view: late });
}

function refilled(block: KnownBlock, typed: Submission['typed']): KnownBlock {
  if (block.type !== 'input') return block;
  const [{ element }, entered] = [block, typed(String(block.block_id))];
  if (element.type === 'plain_text_input')
    return { ...block, element: { ...element, initial_value: entered || undefined } };
  if (element.type !== 'static_select') return block;
  return { ...block, element: { ...element, initial_option: element.options?.find(({ value }) => value === entered) } };
}

/** Builds a form's first page or, with a `seal`, the page that asks for confirmation. Slack sends `state` back. */
export function formPage(
  form: { id: string; title: string; submit: string; close: string },
  state: Submission['state'],
  blocks: KnownBlock[],
): ModalView {
  return {
    type: 'modal',
    callback_id: form.id,
    private_metadata: JSON.stringify(state),
    title: plain(form.title),
    submit: plain(state.seal ? 'Confirm' : form.submit),
    close: plain(form.close),
    blocks,
  };
}

export function textInput(
  id: string,
  label: string,
  value = '',
  { maxChars = MAX_INPUT_CHARS, optional = false } = {},
) {
  const text = { multiline: true, max_length: maxChars, initial_value: value || undefined };
  return { ...input(label, { type: 'plain_text_input', action_id: id, ...text }), optional };
}

/** Shows a result as preformatted text, because a modal cannot hold a table block. */
export function previewBlocks(answer: Answered): KnownBlock[] {
  const notes = answer.warnings.map((warning) => `⚠️ ${warningText(warning)}`);
  const all = findingsOf(answer);
  const resultBlocks = ({ result }: Findings) => {
    const fitted = result.rows.length > 0 ? fitResult(result, MAX_RESULT_CHARS / all.length) : undefined;
    const extent = fitted?.cuts.length ? fitted.cuts : [counted(result.rows.length, 'row')];
    return [...(fitted ? [preformatted(tableText(fitted))] : []), smallPrint(...extent, ...(fitted?.legend ?? []))];
  };
  return [
    header('Its result'),
    ...(notes.length > 0 ? [paragraph(run(notes.map((note) => clip(note, MAX_NOTE_CHARS)).join('\n')))] : []),
    ...stepBlocks(fitSteps(answer)),
    ...all.flatMap(resultBlocks),
  ];
}

/** A seal is a hash of what a page showed. It is kept in the form, so that only what was shown can be confirmed. */
export function sealOf(...shown: unknown[]): string {
  return hash('sha256', JSON.stringify(shown), 'base64url');
}

export function closingPage(title: string, text: string): ModalView {
  return { type: 'modal', title: plain(title), close: plain('Close'), blocks: [paragraph(run(text))] };
}

import { mayShowAgain } from '../../app/show-answer.ts';
import { altText } from '../../present/chart/chart.ts';
import type { ChartRenderer } from '../../present/chart/chart-renderer.ts';
import { evidenceCsv } from '../../present/evidence.ts';
import { resultCsv } from '../../present/result-csv.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { PostedQuestion } from '../../worker/delivery.ts';
import { escapeText } from '../messages/blocks.ts';
import type { LeftOut } from '../messages/message-forms.ts';
import { lastingRefusal, putOff, slackCode, warnOf } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { tellAsker } from './tell-asker.ts';

// These retries take about ten minutes.
const MAX_RETRIES = 16;

/**
 * Puts what an answer's message left out into its thread. Throws if it is worth trying again. A file is noted as sent
 * only afterwards, since one that arrives twice does less harm than one that never does.
 */
export async function uploadFiles(
  parts: SlackParts,
  charts: ChartRenderer,
  question: PostedQuestion,
  result: QueryResult,
  { chart, values }: LeftOut,
  isStillVisible: () => Promise<boolean>,
): Promise<void> {
  const { workspace, store } = parts;
  if (!workspace.hasScope('files:write') || question.uploaded === 'all' || !(chart || values)) return;
  // An admin may have marked the answer while its files were waiting for another try.
  if (question.recall) return;
  const warn = (what: string) => warnOf(parts, `Could not ${what}`, question.id);

  /** Resolves to Slack's refusal if the file is given up on. */
  async function upload(file: { file: Buffer; filename: string; title: string; alt_txt?: string }) {
    if (!(await isStillVisible())) return undefined;
    try {
      await workspace.posts.filesUploadV2({ ...threadOf(question), ...file });
      return undefined;
    } catch (error) {
      if (!lastingRefusal(error) && question.retries < MAX_RETRIES) putOff(error);
      warn(`upload ${file.filename}`)(error);
      return { code: slackCode(error) };
    }
  }

  // The files go one by one, as a workspace may allow images and no other files.
  const png = chart && question.uploaded !== 'chart' && (await charts.png(chart).catch(warn('draw a chart')));
  if (png) {
    await upload({ file: png, filename: 'chart.png', title: chart.title, alt_txt: altText(chart) });
    if (values) await store.questions.saveUploaded(question.id, 'chart');
  }
  if (values) {
    const { bytes, filename } = resultCsv(result);
    const refusal = await upload({ file: bytes, filename, title: filename });
    if (refusal) {
      const why = refusal.code ? ` (${escapeText(refusal.code)})` : '';
      const notice = `Slack did not take the CSV file${why}. Ask a narrower question to see the rest.`;
      await tellAsker(parts, question, notice).catch(warn('report a failed upload'));
    }
  }
  await store.questions.saveUploaded(question.id, 'all');
}

/** Puts an answer's evidence into its thread, unless it has expired or may no longer be shown there. */
export async function uploadEvidence(parts: SlackParts, questionId: string): Promise<void> {
  const question = await parts.store.questions.find(questionId);
  const evidence = question?.outcome?.status === 'answered' ? question.outcome.evidence : undefined;
  if (!question?.placeholderTs || !evidence || !(await mayShowAgain(parts, question))) return;
  const { bytes, filename } = evidenceCsv(evidence);
  const thread = threadOf({ ...question, placeholderTs: question.placeholderTs });
  await parts.workspace.posts.filesUploadV2({ ...thread, file: bytes, filename, title: filename });
}

function threadOf({ channelId, threadTs, placeholderTs }: PostedQuestion) {
  return { channel_id: channelId, thread_ts: threadTs ?? placeholderTs };
}

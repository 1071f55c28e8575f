import { mayShowAgain } from '../../app/show-answer.ts';
import { altText } from '../../present/chart/chart.ts';
import type { ChartRenderer } from '../../present/chart/chart-renderer.ts';
import { evidenceCsv } from '../../present/evidence.ts';
import { resultCsv } from '../../present/result-csv.ts';
import { fitsWorkbook, resultWorkbook } from '../../present/result-workbook.ts';
import { type Answered, fileFor, findingsOf } from '../../store/outcome.ts';
import type { PostedQuestion } from '../../worker/delivery.ts';
import { escapeText } from '../messages/blocks.ts';
import type { LeftOut } from '../messages/message-forms.ts';
import { lastingRefusal, putOff, slackCode, warnOf } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { tellAsker } from './tell-asker.ts';

// These retries take about ten minutes.
const MAX_RETRIES = 16;

/**
 * Puts what an answer's message left out, and any file that was asked for, into its thread.
 * Throws if it is worth trying again. A file is noted as sent
 * only afterwards, since one that arrives twice does less harm than one that never does.
 */
export async function uploadFiles(
  parts: SlackParts,
  charts: ChartRenderer,
  question: PostedQuestion,
  answer: Answered,
  leftOut: LeftOut,
  isStillVisible: () => Promise<boolean>,
): Promise<void> {
  const { workspace, store } = parts;
  const format = fileFor(answer);
  const results = format ? findingsOf(answer).map(({ result }) => result) : leftOut.results;
  const isNeeded = results.length + leftOut.charts.length > 0;
  if (!workspace.hasScope('files:write') || question.uploaded === 'all' || !isNeeded) return;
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
  for (const chart of question.uploaded === 'chart' ? [] : leftOut.charts) {
    const png = await charts.png(chart).catch(warn('draw a chart'));
    if (png) await upload({ file: png, filename: 'chart.png', title: chart.title, alt_txt: altText(chart) });
  }
  if (leftOut.charts.length > 0 && results.length > 0) await store.questions.saveUploaded(question.id, 'chart');
  const isWorkbook = format === 'excel' && results.length > 0 && fitsWorkbook(results);
  for (const { bytes, filename } of isWorkbook ? [await resultWorkbook(results)] : results.map(resultCsv)) {
    const refusal = await upload({ file: bytes, filename, title: filename });
    if (!refusal) continue;
    const why = refusal.code ? ` (${escapeText(refusal.code)})` : '';
    const remedy = format ? '' : ' Ask a narrower question to see the rest.';
    const notice = `Slack did not take the ${isWorkbook ? 'Excel' : 'CSV'} file${why}.${remedy}`;
    await tellAsker(parts, question, notice).catch(warn('report a failed upload'));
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

import type { PostedQuestion } from '../jobs/delivery.ts';
import type { QueryResult } from '../sql/result.ts';
import type { LeftOut } from './messages/message-forms.ts';
import { escapeText } from './messages/plain-forms.ts';
import { altText } from './results/alt-text.ts';
import type { ChartRenderer } from './results/chart-renderer.ts';
import { resultCsv } from './results/result-csv.ts';
import { loggable, slackCode } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';
import { tellAsker } from './tell-asker.ts';

/** Puts what an answer's message left out into its thread, once at most. A failure leaves the answer as it is. */
export async function uploadFiles(
  parts: SlackParts,
  charts: ChartRenderer,
  question: PostedQuestion,
  result: QueryResult,
  { chart, values }: LeftOut,
): Promise<void> {
  const { workspace, store, logger } = parts;
  if (!workspace.hasScope('files:write')) return;
  const warn = (what: string) => (error: unknown) =>
    void logger.warn({ questionId: question.id, error: loggable(error) }, `Could not ${what}`);
  const png = chart && (await charts.png(chart).catch(warn('draw a chart')));
  if (!(png || values) || !(await store.questions.takeUploadTurn(question.id))) return;
  await store.flush();

  const thread = { channel_id: question.channelId, thread_ts: question.threadTs ?? question.placeholderTs };
  const upload = (file: { file: Buffer; filename: string; title: string; alt_txt?: string }) =>
    workspace.posts.filesUploadV2({ ...thread, ...file });
  // One by one, as a workspace may allow images and no other files.
  if (png) {
    const image = { file: png, filename: 'chart.png', title: chart.title, alt_txt: altText(chart) };
    await upload(image).catch(warn('upload a chart'));
  }
  if (!values) return;
  const { bytes, filename } = resultCsv(result);
  await upload({ file: bytes, filename, title: filename }).catch(async (error) => {
    warn('upload a result')(error);
    const code = slackCode(error);
    const notice = `Slack did not take the CSV file${code ? ` (${escapeText(code)})` : ''}. Ask a narrower question to see the rest.`;
    await tellAsker(parts, question, notice).catch(warn('report a failed upload'));
  });
}

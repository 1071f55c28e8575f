import { requestedSchedule } from '../../app/schedules.ts';
import { lowerFirst } from '../../core/text.ts';
import { UTC } from '../../core/time.ts';
import { thresholdWords } from '../../present/alerts.ts';
import { fitsWorkbook } from '../../present/result-workbook.ts';
import { type Answered, fileFor, findingsOf } from '../../store/outcome.ts';
import type { Alert } from '../../store/requests.ts';
import type { Exchange } from './exchange.ts';
import { describeSchedule, describeTiming } from './schedules.ts';

// What an answer says of the things that its asker wanted done. It is literal text.

const WHAT_CAN_BE_DONE =
  'In this thread you can ask for a pie, bar or line chart, for CSV or Excel, for a repeat such as "every Monday at 9", or for an alert such as "tell me if it falls below 50".';
const AT_HOME = 'You can pause or delete it in my Home tab.';

export function requestNotes(exchange: Exchange, answer: Answered): string[] {
  const impossible = answer.requests?.impossible?.map((words) => `“${words}”`).join(' or ');
  return [
    answer.alert && alertNews(answer.alert),
    fileNote(exchange, answer),
    scheduleNote(exchange, answer),
    impossible && `I cannot do this: ${impossible}. ${WHAT_CAN_BE_DONE}`,
  ].flatMap((note) => note || []);
}

export function alertNews(alert: Alert): string {
  return alert.state === 'blank'
    ? `🔔 There is no figure this time, so I cannot tell whether it is ${thresholdWords(alert)}. Data may be missing.`
    : `🔔 It is now ${thresholdWords(alert)}.`;
}

/** The label of the button that sets up what was asked for, for as long as that is not set up. */
export function setUpLabel({ schedule, mayRepeat }: Exchange, answer: Answered): string | undefined {
  const request = !schedule && mayRepeat && requestedSchedule(answer);
  if (typeof request !== 'object') return undefined;
  return request.alert ? 'Set this alert' : 'Schedule it';
}

function fileNote({ mayUpload, recall }: Exchange, answer: Answered): string | undefined {
  const file = fileFor(answer);
  if (!file || recall) return undefined;
  if (!mayUpload) return 'I cannot send files here. An admin can give the app the scope files:write.';
  const results = findingsOf(answer).map(({ result }) => result);
  const cut = results.find(({ truncated }) => truncated);
  const extent = cut ? `, with only the first ${cut.rows.length} rows` : '';
  if (file === 'csv') return `📎 The CSV file follows in the thread${extent}.`;
  return fitsWorkbook(results)
    ? `📎 The Excel file follows in the thread${extent}.`
    : `📎 A text is too long for a cell in Excel, so a CSV file follows in the thread${extent}.`;
}

function scheduleNote(
  { schedule, twins = [], mayRepeat, recall, askerZone = UTC }: Exchange,
  answer: Answered,
): string | undefined {
  if (schedule) {
    const others = twins.map(({ recurrence }) => ` It also runs ${lowerFirst(describeTiming(recurrence))}.`).join('');
    return `${schedule.alert ? '🔔 The alert is set.' : '🔁 Scheduled.'} ${describeSchedule(schedule)}${others} ${AT_HOME}`;
  }
  const request = !recall && !answer.isExpired && requestedSchedule(answer);
  if (!request) return undefined;
  if (typeof request === 'string') return `I have set no alert. ${request}`;
  if (!mayRepeat) return 'I cannot set schedules or alerts here. An admin can give the app the scope im:write.';
  const { alert, ...timing } = request;
  const when = describeTiming({ ...timing, timeZone: askerZone });
  if (!alert) return `This is not scheduled. The button below schedules it: ${when}.`;
  const already = alert.state === 'past' ? ' It already is, so I would tell you the next time that it gets there.' : '';
  return `🔔 Shall I post here when this goes ${thresholdWords(alert)}?${already} I would look ${lowerFirst(when)}, and post once for each crossing. Nothing is set until you press the button below.`;
}

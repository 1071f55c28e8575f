import { clip, oneLine } from '../core/text.ts';
import { WEEKDAYS } from '../core/time.ts';
import { wordSet } from '../sql/dialect.ts';
import type { Requests, ShowAs, Threshold, Timing } from '../store/requests.ts';

// Requests in plain English, such as "as a pie chart" or "every Monday at 9". A large model puts any other wording into
// these words, so one reader serves people and models alike.

export interface Wanted {
  showAs?: ShowAs;
  requests?: Requests;
}

const MAX_IMPOSSIBLE = 3;
const MAX_IMPOSSIBLE_CHARS = 150;
const DEFAULT_TIME = '09:00';
/** Nobody who says "at 3" of a report means the night. */
const EARLIEST_HOUR = 7;

const CHART =
  /\b(?:(pie|dough?nut|donut|bar|column|line)s?(?: (?:chart|graph|plot))?|(no chart|table only|just the table))\b/;
const FILE = /\b(?:(csv)|excel|xlsx|spreadsheet)(?: (?:file|sheet|workbook))?\b/;
const DAY = `(?:${WEEKDAYS.join('|').toLowerCase()})`;
const ORDINAL = '(?:day )?(\\d\\d?|first|last)(?:st|nd|rd|th)?(?: day)?';
const WEEKLY = new RegExp(
  `\\b(?:(?:every week|each week|weekly)(?: on (${DAY})s?)?|(?:every|each) (${DAY})|(${DAY})s)\\b`,
);
const MONTHLY = new RegExp(
  `\\b(?:(?:every month|each month|monthly)(?: on (?:the )?${ORDINAL})?|(?:the )?${ORDINAL} of (?:every|each|the) month)\\b`,
);
const WORKDAYS = /\b(?:(?:every|each) (?:week|work|working |business )day|weekdays)\b/;
const DAILY = /\b(?:(?:every|each) (?:day|morning)|daily)\b/;
const TIME = /\bat (?:(noon)|([01]?\d|2[0-3])(?:[:.]([0-5]\d))? ?(am|pm)?)(?![\w:])/;
const THRESHOLD =
  /\b(?:alert|tell|notify|warn|ping|let)\b.*?\b(at or |or )?(below|under|less than|above|over|more than|exceeds?|reach(?:es)?|hits?) [$€£¥]?(-?\d+(?:,\d{3})*(?:\.\d+)?) ?(%|percent\b|[km]\b)?/;
const SIZES: Record<string, number> = { k: 1e3, m: 1e6 };
/** Before the comparison of an alert, any other word may name another figure than the one on show. */
const ALERT_WORDS = wordSet(`alert tell notify warn ping let know if when whenever ever falls fall drops drop dips goes
  go gets rises climbs is or below under less than above over more exceed exceeds reach reaches hit hits percent k m`);
const FILLERS = wordSet(`a an the as in into to on at of for with and also too then now instead please pls thanks ok
  can could would you i we me us it that this these them those same one version here like want need do make turn show
  draw plot put give get have send post export download attach save repeat run schedule report results result data
  morning d rather`);
/** "Monthly" and "for each month" ask for the figures by month. It takes one of these to ask for a schedule. */
const SAYS_REPEAT = new RegExp(`\\b(send|post|repeat|run|schedule|at \\d|on the|every (${DAY}|weekday|morning))`);
/** "The same for pies" is about what was sold. */
const SAYS_CHART = /\b(as|an?|in|into|to|chart|graph|plot|table)\b/;
const SAYS_REPLACE = /\b(instead|rather|make it)\b/;
const AT_END = /\b(?:as|in) (?:an? )?(?:\w+ (?:chart|graph)|pie|csv|excel|spreadsheet)(?: file)?(?:,? please)?\W*$/i;
const ASKS_FOR_NEWS =
  /\b(?:(?:send|post|alert|notify|warn|ping|remind) (?:me|us)|(?:tell|let) (?:me|us) (?:know )?(?:if|when))\b/i;

/** What a text asks for, if it asks for nothing else. */
export function readRequest(text: string): Wanted | undefined {
  const { wanted, isAll } = find(text);
  return isAll ? wanted : undefined;
}

/** What a model has listed. Whatever is not understood is kept, so that the asker is told that it was not done. */
export function readListedRequests(lines: string[]): Wanted {
  const kindsOf = ({ showAs, requests }: Wanted) => Object.keys({ ...showAs, ...requests });
  const known: Wanted[] = [];
  const impossible: string[] = [];
  for (const line of lines) {
    const { wanted, isAll } = find(line, true);
    const isSecond = known.flatMap(kindsOf).some((kind) => kindsOf(wanted).includes(kind));
    if (isAll && !isSecond) known.push(wanted);
    else impossible.push(isAll ? `${line}, in the same message as another of its kind` : line);
  }
  return combined(...known, impossible.length > 0 ? notPossible(impossible) : {});
}

/**
 * What a question plainly asks for beside its answer, where no model has listed that. The words may also belong to the
 * question, as in "reports saved as CSV", so they stay in it, and nothing is scheduled on their account.
 */
export function requestsBeside(question: string): Wanted {
  const { showAs } = find(AT_END.exec(question)?.[0] ?? '').wanted;
  const { requests } = ASKS_FOR_NEWS.test(question) ? find(question).wanted : {};
  const missed = requests?.alert ? 'set an alert' : requests?.repeat && 'set a schedule';
  return combined({ showAs }, missed ? notPossible([`${missed} in the same message as its question`]) : {});
}

/** All of these together. Of two that differ, the later holds. */
export function combined(...all: (Wanted | undefined)[]): Wanted {
  const merge = <Part extends object>(parts: (Part | undefined)[]): Part | undefined =>
    parts.some(Boolean) ? Object.assign({}, ...parts) : undefined;
  return { showAs: merge(all.map((one) => one?.showAs)), requests: merge(all.map((one) => one?.requests)) };
}

function notPossible(texts: string[]): Wanted {
  const impossible = texts.slice(0, MAX_IMPOSSIBLE).map((text) => clip(oneLine(text), MAX_IMPOSSIBLE_CHARS));
  return { requests: { impossible } };
}

/** `isAll` says that the text has a request, and no other word that matters. */
function find(text: string, isListed = false): { wanted: Wanted; isAll: boolean } {
  const whole = oneLine(text).toLowerCase();
  let rest = whole;
  const take = (pattern: RegExp) => {
    const match = pattern.exec(rest) ?? undefined;
    if (match) rest = rest.replace(match[0], ' ');
    return match;
  };
  const isKnown = (words: string, more?: ReadonlySet<string>) =>
    (words.match(more ? /\p{L}+/gu : /[\p{L}\p{N}]+/gu) ?? []).every((word) => FILLERS.has(word) || more?.has(word));

  const [chart, file] = [isListed || SAYS_CHART.test(whole) ? take(CHART) : undefined, take(FILE)];
  const repeat =
    isListed || (SAYS_REPEAT.test(whole) && !/\bfor (each|every)\b/.test(whole)) ? takeTiming(take) : undefined;
  const alert = take(THRESHOLD);
  const wanted = combined(
    chart && { showAs: { chart: chartNamed(chart[1]) } },
    file && { showAs: { file: file[1] ? 'csv' : 'excel' } },
    repeat && { requests: { repeat, isInstead: SAYS_REPLACE.test(whole) || undefined } },
    alert && { requests: { alert: thresholdOf(alert) } },
  );
  // "By more than 20%" is about a change, which is another figure.
  const isAboutShown = isListed ? !/\bby\b/.test(alert?.[0] ?? '') : isKnown(alert?.[0] ?? '', ALERT_WORDS);
  return { wanted, isAll: Boolean(wanted.showAs ?? wanted.requests) && isKnown(rest) && isAboutShown };
}

function chartNamed(word: string | undefined): ShowAs['chart'] {
  if (word === undefined) return 'none';
  return word === 'line' ? 'line' : word === 'bar' || word === 'column' ? 'bar' : 'pie';
}

function takeTiming(take: (pattern: RegExp) => RegExpExecArray | undefined): Timing | undefined {
  const at = (days: Omit<Timing, 'time'>) => ({ ...days, time: timeOf(take(TIME)) });
  if (take(WORKDAYS)) return at({ every: 'weekday' });
  const weekday = take(WEEKLY)?.slice(1).join('');
  if (weekday !== undefined) {
    return at({ every: 'week', day: WEEKDAYS.findIndex((name) => name.toLowerCase() === weekday) + 1 || 1 });
  }
  const ordinal = take(MONTHLY)?.slice(1).join('');
  if (ordinal === undefined) return take(DAILY) && at({ every: 'day' });
  const day = ordinal === 'last' ? 31 : /\d/.test(ordinal) ? Number(ordinal) : 1;
  return day >= 1 && day <= 31 ? at({ every: 'month', day }) : undefined;
}

function timeOf(match: RegExpExecArray | undefined): string {
  if (!match) return DEFAULT_TIME;
  const [, noon, written = '12', minutes = '00', half] = match;
  const isAfternoon = noon || half === 'pm' || (!half && /^[1-9]$/.test(written) && Number(written) < EARLIEST_HOUR);
  const hour = half || isAfternoon ? (Number(written) % 12) + (isAfternoon ? 12 : 0) : Number(written);
  return `${String(hour).padStart(2, '0')}:${minutes}`;
}

function thresholdOf([, orEqual, comparison = '', digits = '', suffix = '']: RegExpExecArray): Threshold {
  const isReached = /^(reach|hit)/.test(comparison);
  return {
    direction: /^(below|under|less)/.test(comparison) || (isReached && Number(digits) <= 0) ? 'below' : 'above',
    value: Number(`${digits.replaceAll(',', '')}e${Math.log10(SIZES[suffix] ?? 1)}`),
    isInclusive: Boolean(orEqual) || isReached,
    isPercent: /^[%p]/.test(suffix),
  };
}

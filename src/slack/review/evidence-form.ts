import type { InputBlock, KnownBlock, ModalView } from '@slack/types';
import { type GivenAnswers, openEvidence, overruleAnswer, requestEvidenceFile } from '../../app/review/judgments.ts';
import { clip, fold, oneLine } from '../../core/text.ts';
import { answerWords, type Group, overruledNote, spotCheck } from '../../present/evidence.ts';
import type { Evidence, Judgment } from '../../store/evidence.ts';
import { clickedQuestion, messageClick, openModal } from '../listeners/click.ts';
import { bullets, input, literal, paragraph, run, smallPrint } from '../messages/blocks.ts';
import { counted } from '../messages/notices.ts';
import { closingPage, type FormHandler, formPage } from './forms.ts';

export const EVIDENCE_FORM = 'evidence_form';

// Slack allows a form 100 blocks and 250 kB, of which some is kept for the search and the notes.
const MAX_BLOCKS = 96;
const MAX_BYTES = 200_000;
/** Each field repeats its menu, so a longer one would leave room for few fields. The answer is then typed. */
const MAX_CHOICES = 30;
const MAX_CHOICE_CHARS = 75;
const MAX_TEXT_CHARS = 500;
const MAX_ANSWER_CHARS = 1000;
const PASSAGES_SHOWN = 5;
const MATCHES_SHOWN = 20;
const SEARCH = 'search';
const HINT = 'If an answer is wrong, change it. Yours then counts for everyone who asks this of the same text.';

export const evidenceClick = messageClick(async (parts, click) => {
  const question = await clickedQuestion(parts, click, click.value);
  if (!question) return { kind: 'unknown-answer' };
  const { evidence } = await openEvidence(parts, click.member, question.id);
  return openModal(parts, click, evidenceForm(question.id, evidence));
});

export const evidenceFileClick = messageClick(async (parts, click) => {
  const question = await clickedQuestion(parts, click, click.value);
  if (!question) return { kind: 'unknown-answer' };
  await requestEvidenceFile(parts, click.member, question.id);
  return 'A CSV file with all of the evidence follows in the thread.';
});

export const submitEvidence: FormHandler = async (parts, { member, state, typed, has }) => {
  const { questionId = '', search: earlierSearch = '' } = state;
  const opened = await openEvidence(parts, member, questionId);
  const given: GivenAnswers = new Map();
  for (const evidence of opened.evidence) {
    const choices = choicesFor(evidence);
    for (const { id, answer } of evidence.judgments.filter((judgment) => has(judgment.id))) {
      const entered = choices ? (choices[Number(typed(id))] ?? null) : typed(id) || null;
      if (entered !== answer && entered !== answer?.trim()) given.set(id, entered);
    }
  }
  const { changed, isAskedAgain } = await overruleAnswer(parts, member, opened, given);
  const next = isAskedAgain ? 'The answer is being worked out again, in its thread.' : 'Ask again for a new answer.';
  const news = changed > 0 ? `${counted(changed, 'judgment')} changed. ${next}` : undefined;
  const search = typed(SEARCH);
  if (search !== earlierSearch)
    return evidenceForm(questionId, (await openEvidence(parts, member, questionId)).evidence, search, news);
  return closingPage(news ? 'Thank you' : 'Evidence', news ?? 'Nothing was changed.');
};

/** Shows a few judgments of each kind, or those that a search finds, each in a field where it can be changed. */
function evidenceForm(questionId: string, all: Evidence[], search = '', news?: string): ModalView {
  const shownIds = new Set<string>();
  const blocks = all.flatMap((evidence) => sectionFor(evidence, search, shownIds));
  let bytes = 0;
  const fitting = blocks.slice(0, MAX_BLOCKS).filter((block) => {
    bytes += Buffer.byteLength(JSON.stringify(block));
    return bytes <= MAX_BYTES;
  });
  const notes = [...(fitting.length < blocks.length ? ['There is more evidence than fits here.'] : []), HINT];
  const finder = {
    type: 'plain_text_input',
    action_id: SEARCH,
    initial_value: search || undefined,
    max_length: 200,
  } as const;
  const shown = [...(news ? [paragraph(run(news, 'bold'))] : []), ...fitting];
  const form = { id: EVIDENCE_FORM, title: 'Evidence', submit: 'Save or find', close: 'Close' };
  if (all.every(({ kind }) => kind === 'qa')) return { ...closingPage(form.title, ''), blocks: shown };
  return formPage(form, { questionId, search }, [
    ...shown,
    { ...input('Find other rows, by their words or their id', finder), optional: true },
    smallPrint(...notes),
  ]);
}

/** `shownIds` keeps a judgment that two ingredients share from getting two fields, which Slack would refuse. */
function sectionFor(evidence: Evidence, search: string, shownIds: Set<string>): KnownBlock[] {
  const { kind, question, judgments, passages } = evidence;
  const blocks: KnownBlock[] = [paragraph(run(clip(question, MAX_TEXT_CHARS), 'bold'))];
  if (kind === 'qa') {
    const answer = answerWords(evidence, judgments[0]?.answer ?? null);
    blocks.push(paragraph(run(`Answer: ${clip(answer, MAX_ANSWER_CHARS)}`)));
  }
  for (const { heading, shown } of search ? matches(evidence, search) : spotCheck(evidence)) {
    const fresh = shown.filter(({ id }) => !shownIds.has(id) && shownIds.add(id));
    blocks.push(smallPrint(clip(heading, MAX_TEXT_CHARS)), ...fresh.map((judgment) => field(evidence, judgment)));
  }
  if (passages.length === 0) return blocks;
  const rest = passages.length > PASSAGES_SHOWN ? `, of which these are the first ${PASSAGES_SHOWN}` : '';
  const items = passages.slice(0, PASSAGES_SHOWN).map((passage) => [run(clip(passage, MAX_TEXT_CHARS))]);
  return [
    ...blocks,
    smallPrint(`The model was given ${counted(passages.length, 'row')} to read${rest}:`),
    bullets(items),
  ];
}

function matches({ kind, judgments }: Evidence, search: string): Group[] {
  if (kind === 'qa') return [];
  const words = fold(oneLine(search)).split(' ');
  const found = judgments.filter(({ id, input }) => id === search || words.every((word) => fold(input).includes(word)));
  const rest = found.length > MATCHES_SHOWN ? `, of which these are the first ${MATCHES_SHOWN}` : '';
  return [{ heading: `${found.length} found${rest}`, shown: found.slice(0, MATCHES_SHOWN) }];
}

function field(evidence: Evidence, judgment: Judgment): KnownBlock {
  const { id, answer } = judgment;
  const label = literal(clip(oneLine(judgment.input), MAX_TEXT_CHARS) || '(blank)');
  const choices = choicesFor(evidence);
  // A long answer would not fit in its field, and what was left of it would count as a change.
  if (!choices && (answer?.length ?? 0) > MAX_ANSWER_CHARS) {
    return paragraph(run(`${label.text}\n`, 'bold'), run(clip(answer ?? '', MAX_ANSWER_CHARS)));
  }
  const options = choices?.map((choice, at) => ({
    text: literal(clip(oneLine(answerWords(evidence, choice)), MAX_CHOICE_CHARS) || '(blank)'),
    value: String(at),
  }));
  const element: InputBlock['element'] = options
    ? { type: 'static_select', action_id: id, options, initial_option: options[choices?.indexOf(answer) ?? 0] }
    : {
        type: 'plain_text_input',
        action_id: id,
        initial_value: answer || undefined,
        max_length: MAX_ANSWER_CHARS,
        multiline: answer?.includes('\n'),
      };
  const note = overruledNote(evidence, judgment);
  return {
    ...input(label.text, element),
    label,
    optional: !options,
    ...(note && { hint: literal(clip(note, MAX_TEXT_CHARS)) }),
  };
}

/** Every possible answer, where there are few enough for a menu. */
function choicesFor({ type: { scalar, options, list } }: Evidence): (string | null)[] | undefined {
  const answers = options?.map(({ text }) => text) ?? (scalar === 'boolean' ? ['yes', 'no'] : undefined);
  return answers && !list && answers.length < MAX_CHOICES ? [...answers, null] : undefined;
}

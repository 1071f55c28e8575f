import { fold } from '../../core/text.ts';
import { speaksOfAsker } from '../../knowledge/examples/own-question.ts';
import { ADDS, ASKS_ANEW, LIFTS, NARROWS, REFERS_BACK, type Reading, readTerms, SWAPS, type Term } from './terms.ts';

/** The kinds of term that one of each kind can take the place of. A month narrows a year, and does not replace it. */
const REPLACES: Record<Term['kind'], Term['kind'][]> = {
  year: ['year', 'period'],
  month: ['month', 'period'],
  period: ['year', 'month', 'period'],
  number: ['number'],
  name: ['name', 'word'],
  word: ['name', 'word'],
};

/** A follow-up without the part that it lifts: in "France instead of Germany", `lifted` holds Germany. */
interface FollowUp extends Reading {
  text: string;
  lifted: Term[];
}

/**
 * Whether a rewording asks what the two questions ask together. It must keep each term of the follow-up, and each of
 * the earlier question that the follow-up does not replace, with its negation and its comparison. This errs towards
 * refusing, which only costs the tidy wording.
 */
export function isFaithful(earlier: string, typed: string, rewording: string): boolean {
  // "My" is a filter too. Without it, a query about one person would be saved as everyone's.
  const losesAsker = (text: string) => speaksOfAsker(text) && !speaksOfAsker(rewording);
  if (losesAsker(typed)) return false;
  const before = readTerms(earlier).terms;
  const followUp = readFollowUp(typed);
  const known = [...before, ...followUp.terms];
  const { terms } = readTerms(rewording, (key) => known.some((term) => isSameWord(term.key, key)));
  // A follow-up that narrows takes no negation from the earlier question: "only Spain" never means "not Spain".
  const lenders = NARROWS.test(followUp.text) ? before.filter((term) => !isNegated(term)) : before;
  const isInvented = (term: Term) => !isWord(term) && !known.some(({ key }) => key === term.key);
  if (terms.some(isInvented) || !followUp.terms.every((term) => keepsOwn(term, lenders, terms))) return false;
  if (!followUp.looseOperators.every((loose) => terms.some(({ operators }) => operators.includes(loose)))) return false;

  const isUnchanged = (text: string) => keysOf(readTerms(text).terms) === keysOf(terms);
  if (isUnchanged(typed) && standsAlone(followUp, before)) return true;
  if (fold(rewording) === fold(earlier) || losesAsker(earlier)) return false;

  const added = terms.filter((term) => among(followUp.terms, term) && !among(before, term));
  const changed = before.filter((term) => among(terms, term) && !keepsOperators(term, terms, followUp));
  const lost = before.filter((term) => !among(terms, term) && !mayGo(term, before, followUp));
  return changed.length === 0 && areReplaced(lost, added, followUp);
}

function readFollowUp(typed: string): FollowUp {
  const text = fold(typed);
  const lift = LIFTS.exec(text);
  if (!lift) return { ...readTerms(typed), text, lifted: [] };
  const [, lifted = '', rest = ''] =
    /^(.*?)(?:[,;]| but | and |$)(.*)$/s.exec(text.slice(lift.index + lift[0].length)) ?? [];
  const kept = `${text.slice(0, lift.index)}, ${rest}`;
  return { ...readTerms(kept), text: `${kept} instead`, lifted: readTerms(lifted).terms };
}

/**
 * Whether a term of the follow-up is in the rewording, with its operators. A term that has none may take those of an
 * earlier term of its kind, as in "what about 200?" after "over 100".
 */
function keepsOwn(term: Term, lenders: Term[], terms: Term[]): boolean {
  const alike = term.operators.length > 0 ? [] : lenders.filter((old) => REPLACES[term.kind].includes(old.kind));
  return terms.some(
    (other) => isSameWord(term.key, other.key) && [term, ...alike].some((one) => sameOperators(one, other)),
  );
}

/** Whether the rewording gives an earlier term the operators that it had, or those that the follow-up gave it. */
function keepsOperators(term: Term, terms: Term[], followUp: FollowUp): boolean {
  const restated = followUp.terms.filter(
    (own) => isSameWord(own.key, term.key) && (own.operators.length > 0 || followUp.terms.length === 1),
  );
  const allowed =
    followUp.looseOperators.length > 0 && term.operators.length > 0
      ? [{ operators: followUp.looseOperators }]
      : [term, ...restated];
  return terms.some((other) => isSameWord(term.key, other.key) && allowed.some((one) => sameOperators(one, other)));
}

/** Whether the follow-up is a whole question, unlike "in Germany", so that the rewording may simply repeat it. */
function standsAlone({ text, terms, lifted }: FollowUp, before: Term[]): boolean {
  const hasSubject = terms.some((term) => term.kind === 'word' && term.phrase !== 'in' && term.operators.length === 0);
  const startsWithSubject = terms.length > 1 && terms[0]?.phrase === '' && terms[0].operators.length === 0;
  const isSentence = startsWithSubject || ASKS_ANEW.test(text) || /^(show|give|find)\b/.test(text);
  const isRepeat = keysOf(terms) === keysOf(before);
  return isRepeat || (hasSubject && isSentence && lifted.length === 0 && !REFERS_BACK.test(text));
}

/** An earlier term may go if the follow-up lifts it, or if it was a column or grouping and others are asked for. */
function mayGo(term: Term, before: Term[], { text, lifted }: FollowUp): boolean {
  const namesPeriod = lifted.some(({ key }) => /^(year|month|date|time|period)$/.test(key));
  if (among(lifted, term) || (namesPeriod && REPLACES.period.includes(term.kind))) return true;
  if (term.kind !== 'word' || term.operators.length > 0 || !ASKS_ANEW.test(text)) return false;
  const isColumn = term.phrase === '' && before.find(({ phrase }) => phrase !== '')?.phrase === 'of';
  return isColumn || term.phrase === 'by';
}

/** Whether each term that the rewording lost is replaced by a different new term from the follow-up. */
function areReplaced(lost: Term[], added: Term[], followUp: FollowUp): boolean {
  const free = new Set(added.filter((term) => !term.continuesName));
  return lost.every((term, at) => {
    // "New York" is one name, with one successor.
    if (term.continuesName && lost[at - 1]?.kind === 'name') return true;
    const successor = [...free].find((other) => replaces(other, term, followUp));
    return successor !== undefined && free.delete(successor);
  });
}

/** Whether a term of the rewording, which came from the follow-up, takes the place of an earlier one. */
function replaces(term: Term, old: Term, { text, terms }: FollowUp): boolean {
  const typed = terms.find((own) => isSameWord(own.key, term.key));
  if (!typed || !REPLACES[term.kind].includes(old.kind) || ADDS.test(text)) return false;
  const isTime = REPLACES.period.includes(term.kind);
  const isSwap = SWAPS.test(text);
  // "Not Spain" after "not France" leaves out both.
  if (isNegated(typed) && !isSwap) return false;
  if (!sameOperators(term, old)) {
    // Another comparison may be a second bound, as "under 500" is after "over 100", unless the follow-up says otherwise.
    if (isWord(term) || typed.operators.length === 0) return false;
    return old.operators.length > 0 ? isSwap : isTime && !NARROWS.test(text);
  }
  if (isTime) return true;
  const isPlace = typed.phrase === '' && [term, old].every(({ phrase }) => phrase === 'in' || phrase === 'from');
  if (term.phrase !== old.phrase && !isPlace) return false;
  // "Only 5" after "top 10" replaces it, but "only Germany" after "for Acme" does not.
  if (!isWord(term)) return true;
  if (NARROWS.test(text)) return false;
  // "In euros" does not replace "in Germany". A name replaces a plain word only after a preposition, where that word
  // may be a name in small letters: "German orders" is not "paid orders".
  const isName = typed.kind === 'name' || term.kind === 'name';
  return old.kind === 'name' ? isName : !isName || old.phrase !== '';
}

const isWord = ({ kind }: Term) => kind === 'word' || kind === 'name';
const isNegated = ({ operators }: Term) => operators.includes('not');
const keysOf = (terms: Term[]) => terms.map(({ key, operators }) => `${operators} ${key}`).join();
const among = (terms: Term[], { key }: Term) => terms.some((term) => isSameWord(term.key, key));

function sameOperators(a: Pick<Term, 'operators'>, b: Pick<Term, 'operators'>): boolean {
  return a.operators.join() === b.operators.join();
}

/** Allows for a suffix that the stemmer leaves, as in "German" and "Germany". */
function isSameWord(a: string, b: string): boolean {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  return a === b || (/^\p{L}{4,}$/u.test(short) && long.startsWith(short) && long.length - short.length <= 2);
}

import type { Answered, Outcome } from '../store/outcome.ts';

/** The row access, metrics and standing rules behind an answer, a few sentences for each. They are literal text, never markup. */
export function definitionNotes({ sources, drafted }: Pick<Outcome & Answered, 'sources' | 'drafted'>): string[] {
  const metrics = (sources?.metrics ?? []).map(({ label, meaning }) => `${label}: ${meaning}`);
  const rules = (sources?.rules ?? []).map(({ name, words, isLifted }) => {
    if (!name) return 'A standing rule left some rows out.';
    if (isLifted) return `The standing rule “${name}” was not applied, because this asks for rows that it leaves out.`;
    return `Standing rule “${name}” was applied.${words ? ` ${words}` : ''}`;
  });
  const draft = drafted
    ? [`I drafted a ${drafted} from this correction. It applies to other answers once an admin accepts it.`]
    : [];
  const access = sources?.limited
    ? [`This counts only the rows of ${sources.limited.join(', ')} that the asker may see.`]
    : [];
  return [...access, ...metrics, ...new Set(rules), ...draft];
}

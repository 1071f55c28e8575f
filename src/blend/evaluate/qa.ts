import type { Statement } from '../../sql/statement.ts';
import { fillBlanks } from '../ask/messages.ts';
import type { Answer, AnswerType } from '../ingredient.ts';
import { optionsFit, readContexts, readType } from '../inputs/context-and-options.ts';
import type { Call } from '../parse/calls.ts';
import { judgedBy, type Run } from '../run.ts';
import { answerLiteral, sampleLiteral } from './answer-sql.ts';

export async function evaluateQa(run: Run, statement: Statement, call: Call): Promise<Statement> {
  const { ingredient } = call;
  const type = await readType(run, statement, call);
  const all = await readContexts(run, statement, call);
  const blanks = ingredient.question.split('{}').length - 1;
  const question = fillBlanks(
    ingredient.question,
    all.map(({ rows }) => rows[0]?.[0]?.text ?? null),
  );

  let answer: Answer = null;
  if (run.blender && type.options?.length !== 0) {
    const shortlist = optionsFit(run, type) ? undefined : [];
    [answer = null] = await run.blender.answer([
      { question, type, inputs: [], contexts: all.slice(blanks), shortlist },
    ]);
    const judged = judgedBy(run, ingredient);
    judged.inputs.set('', answer !== null);
    if (all.length === 0)
      judged.warnings.add(`“${question}” was answered from the model's own knowledge, and not from your data.`);
  }
  return statement.with([call, answerSql(statement, call, answer, type)]);
}

function answerSql(statement: Statement, call: Call, answer: Answer, type: AnswerType): string {
  const { dialect } = statement;
  const literal = (value: Answer) => answerLiteral(value, type, dialect);
  const before = statement.word(call.from - 1);
  const caller = statement.word(statement.levelOf(call.from).from - 2);
  if (caller === 'unnest' && type.list) return `ARRAY[${[answer].flat().map(literal).join(', ') || 'NULL'}]`;
  const isRow = type.list && before === '(' && statement.word(call.to) === ')' && /^[=<>]$/.test(caller);
  const isInList = /^(in|values)$/.test(before) || (/^[(,]$/.test(before) && /^(in|values)$/.test(caller));
  if (!isRow && !isInList) {
    // A bare number there would be a column's position, and a bare NULL has no type.
    const needsWrapping =
      call.clause === 'group' ||
      call.clause === 'order' ||
      (answer === null && type.scalar !== 'text' && type.scalar !== 'date');
    const sample = type.list ? "''" : sampleLiteral(type, dialect);
    return needsWrapping ? `(CASE WHEN 1 = 0 THEN ${sample} ELSE ${literal(answer)} END)` : literal(answer);
  }

  // A row without its values still needs its width.
  if (isRow && !Array.isArray(answer))
    return statement
      .items(statement.levelOf(statement.levelOf(call.from).from - 4))
      .map(() => 'NULL')
      .join(', ');
  const values = Array.isArray(answer) ? answer.map(literal) : [literal(answer)];
  const isAlone = before !== ',' && (before !== '(' || statement.word(call.to) === ')');
  // An empty list is not SQL. Among other items, repeating a neighbour adds nothing.
  const neighbour = () =>
    statement.text(statement.items(statement.levelOf(call.from)).find(({ from }) => from !== call.from));
  const list =
    values.join(', ') ||
    (before === 'values' ? 'NULL' : isAlone ? `SELECT ${sampleLiteral(type, dialect)} WHERE 1 = 0` : neighbour());
  return before === 'in' || before === 'values' ? `(${list})` : list;
}

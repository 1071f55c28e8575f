// Accuracy on a company's questions, with its metrics and without them:
// node bench/accuracy/company.js COMPANY_DIR
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openAnswerer } from '../../src/cli/open-answerer.ts';
import { loadSettings } from '../../src/cli/settings.ts';
import { DefinitionEditor } from '../../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../../src/knowledge/definitions/metric-book.ts';
import { warningText } from '../../src/present/warnings.ts';
import { buildCompany } from '../company.js';
import { answerIn, withRig } from '../rig.js';

const [source] = process.argv.slice(2);
const read = (name) => readFileSync(join(source, name), 'utf8');
const askedAt = new Date('2027-01-01T12:00:00Z');

/** An answer may round, and may give a date as a time or a month. */
function isSame(text, gold) {
  if (text === null || gold === null) return text === gold;
  if (/^\d{4}-\d\d/.test(gold)) return gold.startsWith(text.slice(0, 19)) || text.startsWith(gold);
  const decimals = text.split('.')[1]?.length ?? 0;
  return (
    text === gold || Math.abs(text - gold) <= Math.max(decimals > 0 ? 0.5 * 10 ** -decimals : 0, 1e-9 * Math.abs(gold))
  );
}

/** Rows may come in any order, and may have further columns. */
function isRight({ rows }, gold) {
  const holds = (row, wanted) => wanted.every((value) => row.some((cell) => isSame(cell?.text ?? null, value)));
  return rows.length === gold.length && gold.every((wanted) => rows.some((row) => holds(row, wanted)));
}

for (const hasMetrics of [true, false]) {
  await withRig(async ({ folder, store, databases }) => {
    const database = databases.find(await buildCompany(source, folder));
    if (hasMetrics)
      await new MetricBook(new DefinitionEditor(store, database)).import(read('dbt/measures/semantic_manifest.json'));
    const answerer = await openAnswerer({ settings: loadSettings(), store }, console.error);
    const total = {
      right: 0,
      'right in one call': 0,
      'right, warned': 0,
      'wrong, warned': 0,
      'wrong, no warning': 0,
      'no answer': 0,
      calls: 0,
    };
    for (const { id, question, rows } of JSON.parse(read('questions.json'))) {
      const outcome = await answerIn(answerer, database, { question, askedAt });
      const { status, sql, warnings = [], usage, explanation, message } = outcome;
      const right = status === 'answered' && isRight(outcome.result, rows);
      total.calls += usage.modelCalls;
      total.right += right;
      total['right in one call'] += right && usage.modelCalls === 1;
      total['right, warned'] += right && warnings.length > 0;
      if (!right)
        total[status !== 'answered' ? 'no answer' : warnings.length > 0 ? 'wrong, warned' : 'wrong, no warning'] += 1;
      console.error(
        JSON.stringify({
          hasMetrics,
          id,
          right,
          question,
          sql,
          message,
          explanation,
          warnings: warnings.map(warningText),
        }),
      );
    }
    await answerer.close();
    console.log(hasMetrics ? 'With the metrics' : 'Without them', total);
  });
}

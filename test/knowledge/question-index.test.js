import fc from 'fast-check';
import MiniSearch from 'minisearch';
import { expect, test } from 'vitest';
import { searchWords } from '../../src/core/words.ts';
import { QuestionIndex } from '../../src/knowledge/examples/example-finder.ts';

const words = fc.constantFrom('how', 'many', 'orders', 'order', 'Café', '2025', '北京客户', 'by', '?');
const text = fc.array(words, { minLength: 1, maxLength: 8 }).map((some) => some.join(' '));

test('texts get the scores that MiniSearch gives them', () => {
  fc.assert(
    fc.property(fc.array(text, { maxLength: 12 }), text, (texts, question) => {
      const [ours, theirs] = [new QuestionIndex(), new MiniSearch({ fields: ['one'], tokenize: searchWords })];
      for (const one of texts) ours.add(one);
      theirs.addAll(texts.map((one, id) => ({ id, one })));
      const expected = new Map(theirs.search(question).map(({ id, score }) => [id, score]));
      expect([...ours.scores(question)]).toEqual(texts.map((_, id) => expect.closeTo(expected.get(id) ?? 0, 8)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

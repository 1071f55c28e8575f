import type { Completion } from '../../model/model.ts';

/** How likely the model found this query, from 0 to 1, leaving out the words before it. Undefined if it does not say. */
export function certaintyOf(sql: string, { text, chances }: Completion): number | undefined {
  const start = text.indexOf(sql);
  let end = 0;
  return chances?.reduce((product, [token, chance]) => {
    end += token.length;
    return end > start ? product * chance : product;
  }, 1);
}

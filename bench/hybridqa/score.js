/** As HybridQA's own metric has it: without case, punctuation or articles. */
function normal(text) {
  const words = String(text)
    .toLowerCase()
    .replace(/[!-/:-@[-`{-~]/g, '')
    .split(/\s+/);
  return words.filter((word) => word && !['a', 'an', 'the'].includes(word)).join(' ');
}

export function holds(text, gold) {
  return ` ${normal(text)} `.includes(` ${normal(gold)} `);
}

/** `exact` is the official metric. `holds` also credits a sentence, or a row, that has the answer in it. */
export function score({ values }, gold) {
  const text = values.join(' ');
  return { exact: normal(text) === normal(gold), holds: holds(text, gold) };
}

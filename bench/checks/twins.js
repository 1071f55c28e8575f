// Measures the checks and the explanation on pairs of a right query and a twin with one slip.
// Usage: node bench/checks/twins.js FILE DATABASE   (each query's warnings and steps go to standard error)

import { readFileSync } from 'node:fs';
import { quantile } from '../rig.js';
import { share, withChecks } from './rig.js';

const [file, location] = process.argv.slice(2);
const pairs = await withChecks(location, async (_, check) => {
  const checked = [];
  for (const { question, right, wrong, fault } of JSON.parse(readFileSync(file, 'utf8'))) {
    checked.push({ fault, right: await check(question, right), wrong: await check(question, wrong) });
  }
  return checked;
});

// That a check could not finish is a doubt about a right query, but it catches no slip.
const isCaught = ({ wrong }) => wrong.isFixed || wrong.kinds.some((kind) => kind !== 'unchecked');
console.table({
  'slips caught or fixed': share(pairs, isCaught),
  'of all slips, fixed': share(pairs, ({ wrong }) => wrong.isFixed),
  'right queries doubted or changed': share(pairs, ({ right }) => right.isFlagged),
  'right queries explained': share(pairs, ({ right }) => right.explanation),
  'twins with the same words': share(pairs, ({ right, wrong }) => right.explanation === wrong.explanation),
  'binding, median ms': quantile(
    pairs.map(({ right }) => right.bindMs),
    0.5,
  ).toFixed(2),
  missed: pairs
    .filter((pair) => !isCaught(pair))
    .map(({ fault }) => fault)
    .join(', '),
});

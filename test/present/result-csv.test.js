import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { resultCsv } from '../../src/present/result-csv.ts';
import { exact, table } from './table.js';

const readBack = (result) => parse(resultCsv(result).bytes, { bom: true });

test('values come back exactly, under names that repeat', () => {
  const numbers = ['9007199254740993', '12345678901234567.89', '0.30000000000000004', '-5', '-1.5e-7'];
  const texts = ['Zoë 東京', 'a,"b"', 'one\ntwo', 'one\rtwo', ' padded '];
  const columns = numbers.map(() => 'id');
  expect(readBack(table(columns, [numbers.map(exact), texts]))).toEqual([columns, numbers, texts]);
});

test('the file is marked as UTF-8, and tells NULL from empty text', () => {
  expect(resultCsv(table(['a', 'b', 'c'], [[null, '', -1]])).bytes.toString()).toBe('\ufeffa,b,c\r\n,"",-1\r\n');
});

test.each(['=1+1', '+1+1', '-1+1', '@SUM(A1)', '\t=1', '\r=1', '\n=1', '  =1', '＝1'])(
  '%j is no formula in a cell or a header',
  (text) => {
    expect(readBack(table([text], [[text]]))).toEqual([[`'${text}`], [`'${text}`]]);
  },
);

test('the name says when the result was cut', () => {
  expect(resultCsv(table(['n'], [[1], [2]])).filename).toBe('result.csv');
  expect(resultCsv(table(['n'], [[1], [2]], true)).filename).toBe('result-first-2-rows-only.csv');
});

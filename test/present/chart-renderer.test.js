import { parse, View } from 'vega';
import { compile } from 'vega-lite';
import { afterAll, expect, test } from 'vitest';
import { ChartRenderer } from '../../src/present/chart/chart-renderer.ts';
import { chooseChart } from '../../src/present/chart/choose-chart.ts';
import { chartSpec } from '../../src/present/chart/draw-png.ts';
import { table } from './table.js';

const renderer = new ChartRenderer();
afterAll(() => renderer.close());

const bars = (label) =>
  chooseChart(
    table(
      ['shop', 'sales'],
      [
        ['a', 1],
        ['b', 2],
        [label, 3],
      ],
    ),
  );
const svgOf = (chart) => new View(parse(compile(chartSpec(chart)).spec), { renderer: 'none' }).toSVG();

test('a chart becomes a PNG with its text drawn', async () => {
  // The two letters are equally wide, so only their shapes can differ.
  const [first, second] = await Promise.all([renderer.png(bars('n')), renderer.png(bars('u'))]);
  expect(first.subarray(1, 4).toString()).toBe('PNG');
  expect(first.equals(second)).toBe(false);
});

test.each([
  ['simplified Chinese', '销售 <&>', '销量 <&>'],
  ['traditional Chinese', '臺灣', '臺鐵'],
  ['Japanese', 'さっぽろ駅', 'さっぽろ峠'],
  ['Korean', '서울', '부산'],
])('labels in %s are drawn with their own shapes', async (_, one, other) => {
  // The labels of a pair are equally wide, so empty boxes or blanks would give equal pictures.
  const [first, second] = await Promise.all([renderer.png(bars(one)), renderer.png(bars(other))]);
  expect(first.equals(second)).toBe(false);
});

test('a label that was saved as the parts of its characters is drawn like the whole ones', async () => {
  const [parts, whole] = await Promise.all(['NFD', 'NFC'].map((form) => renderer.png(bars('서울 が'.normalize(form)))));
  expect(parts.equals(whole)).toBe(true);
});

test('labels that no font has give no picture', async () => {
  expect(await renderer.png(bars('กรุงเทพ'))).toBeUndefined();
  expect(await renderer.png(bars('Москва\u0000 <&> Αθήνα'))).toBeInstanceOf(Buffer);
});

test('a chart that takes too long is given up', async () => {
  const hasty = new ChartRenderer(1);
  await expect(hasty.png(bars('c'))).rejects.toThrow('The chart could not be drawn (timeout).');
  await hasty.close();
});

test('a closed renderer starts nothing', async () => {
  const closed = new ChartRenderer();
  await closed.close();
  await expect(closed.png(bars('c'))).rejects.toThrow('could not be drawn');
});

test.each(["a.b[0]\\'", "'+(1+1)+'", 'constructor', 'datum.value'])('%s is drawn as it is written', async (text) => {
  const rows = [text, 'b', 'c'].flatMap((label, row) => [
    [label, text, row],
    [label, 'other', 5],
  ]);
  const svg = await svgOf(chooseChart(table([text, 'kind', 'sales'], rows)));
  expect(svg.split(`>${text}</text>`)).toHaveLength(3);
  expect(svg).toContain(`>Sales by ${text} and kind</text>`);
});

test('a line breaks at a missing period', async () => {
  const svg = await svgOf(
    chooseChart(
      table(
        ['year', 'sales'],
        [
          [2020, 1],
          [2021, 2],
          [2023, 3],
          [2024, 4],
        ],
      ),
    ),
  );
  expect(/mark-line.*? d="([^"]+)"/.exec(svg)[1].match(/[ML]/g)).toEqual(['M', 'L', 'M', 'L']);
});

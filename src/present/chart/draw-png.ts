import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Resvg } from '@resvg/resvg-js';
import { create, type Font, type Glyph } from 'fontkitten';
import * as vega from 'vega';
import { compile, type TopLevelSpec } from 'vega-lite';
import { clip } from '../../core/text.ts';
import { withSign } from '../numbers.ts';
import { type Chart, hasGaps } from './chart.ts';

const ZOOM = 2;
// Only the thinnest weight of Noto Sans can be read from its files. A stroke this wide, in ems, makes it regular.
const STROKE_EMS = 0.03;
const SHARE_BEFORE_ANCHOR: Record<string, number> = { middle: 0.5, end: 1 };

const MAX_TITLE_CHARS = 80;
const INK = '#1d1c1d';
const MUTED = '#616061';
const WIDTH = 680;
const HEIGHT = 340;
const MAX_DOTTED_POINTS = 40;
// Okabe and Ito's colours, which colour-blind readers can tell apart, with grey in place of their faint yellow.
const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#000000', '#999999'];
const TICK_STEPS = [1, 2, 3, 4, 6, 12, 24, 36, 48, 60, 120, 240, 480];
const LABEL_AXIS = { labelExpr: 'labels[datum.value]', grid: false, labelAngle: 0 };
const IN_MILLIONS = "datum.value ? replace(format(datum.value, '~s'), 'G', 'B') : '0'";
// The font comes from a package, because a slim container image has none, and resvg then drops all text.
const FONT_FILE = fileURLToPath(import.meta.resolve('dejavu-fonts-ttf/ttf/DejaVuSans.ttf'));
const FONT_FAMILY = 'DejaVu Sans';
const LABEL_SIZE = 13;

const MARKS = { line: lineMarks, columns: barMarks, bars: barMarks, waterfall: waterfallMarks, pie: pieMarks };
const PARTIAL_OPACITY = { condition: { test: 'datum.isPartial', value: 0.4 }, value: 1 };

// Without a canvas, Vega guesses widths from the length of the text. Its typings leave this hook out.
declare module 'vega' {
  export const textMetrics: { width(item: { fontSize: number }, text: unknown): number };
}
vega.textMetrics.width = ({ fontSize }, text) => textWidth(String(text ?? ''), fontSize);

/** Draws the chart. Gives undefined if some character is in no font, as it would be drawn as an empty box. */
export async function drawPng(chart: Chart): Promise<Buffer | undefined> {
  const allText = [chart.title, chart.unit?.sign ?? '', ...chart.labels, ...chart.series.map(({ name }) => name)].join(
    ' ',
  );
  if (!canDraw(allText)) return undefined;
  const { spec } = compile(chartSpec(chart));
  const view = new vega.View(vega.parse(spec), { renderer: 'none' });
  const svg = withNotoAsPaths(await view.toSVG().finally(() => view.finalize()), editionFor(allText));
  const fonts = { loadSystemFonts: false, fontFiles: [FONT_FILE], defaultFontFamily: FONT_FAMILY };
  return new Resvg(svg, { font: fonts, fitTo: { mode: 'zoom', value: ZOOM } }).render().asPng();
}

/**
 * Noto Sans is installed as WOFF2, which is a fraction of the size of its other formats, but which resvg cannot read.
 * So its characters are drawn as paths, with the rest of the same label as text between them.
 */
function withNotoAsPaths(svg: string, edition: Edition): string {
  return svg.replace(/<text ([^>]*)>([^<]*)<\/text>/g, (element, attributes: string, escapedText: string) => {
    const runs = runsOf(escapedText.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&'), edition);
    if (!runs.some(({ noto }) => noto)) return element;
    const attribute = (name: string) => new RegExp(`(?:^| )${name}="([^"]*)"`).exec(attributes)?.[1] ?? '';
    const size = Number.parseFloat(attribute('font-size'));
    const totalWidth = runs.reduce((sum, { width }) => sum + width, 0) * size;
    let next = -totalWidth * (SHARE_BEFORE_ANCHOR[attribute('text-anchor')] ?? 0);
    const pieces = runs.map(({ text, width, noto }) => {
      const x = next;
      next += width * size;
      if (!noto) {
        const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
        return `<text x="${x}" text-anchor="start" xml:space="preserve">${escaped}</text>`;
      }
      const scale = size / noto.unitsPerEm;
      const stroke = `stroke="${attribute('fill')}" stroke-width="${STROKE_EMS * noto.unitsPerEm}" stroke-linejoin="round"`;
      return `<path transform="translate(${x}) scale(${scale} ${-scale})" ${stroke} d="${noto.glyph.path.toSVG()}"/>`;
    });
    return `<g ${attributes}>${pieces.join('')}</g>`;
  });
}

/**
 * The chart as a Vega-Lite specification. Labels and series are numbered, and their text is looked up in parameters, so
 * that Vega never parses anything from a result as a field or an expression.
 */
export function chartSpec(chart: Chart): TopLevelSpec {
  const values = chart.series.flatMap(({ points }, series) =>
    points.map((point, slot) => ({
      slot,
      series,
      value: point?.value ?? null,
      end: Math.max(point?.value ?? 0, 0),
      text: point?.text ?? 'no data',
      alone: !points[slot - 1] && !points[slot + 1],
      isPartial: chart.partial?.includes(slot) ?? false,
    })),
  );
  const { notes, ...marks } = MARKS[chart.kind](chart);
  return {
    title: { text: clip(chart.title, MAX_TITLE_CHARS), ...(notes.length > 0 && { subtitle: notes.join(' ') }) },
    params: [
      { name: 'labels', value: chart.labels },
      { name: 'signs', value: chart.unit ? withSign('|', chart.unit).split('|') : ['', ''] },
      { name: 'names', value: chart.series.map(({ name }) => name) },
    ],
    data: { values },
    ...marks,
    background: 'white',
    padding: 20,
    config: {
      font: FONT_FAMILY,
      // Vega-Lite would build expressions out of titles to describe the marks.
      aria: false,
      view: { stroke: null },
      title: { anchor: 'start', color: INK, fontSize: 18, offset: 14, subtitleColor: MUTED, subtitlePadding: 6 },
      axis: { title: null, labelFontSize: LABEL_SIZE, labelColor: INK, labelLimit: 0, labelPadding: 6 },
      legend: { title: null, orient: 'top', labelFontSize: LABEL_SIZE, labelLimit: 0, columnPadding: 18 },
    },
  } as TopLevelSpec;
}

function lineMarks(chart: Chart) {
  const { labels, series } = chart;
  const tickRoom = widest(labels) + 16;
  const every = TICK_STEPS.find((step) => (step * WIDTH) / (labels.length - 1) >= tickRoom) ?? labels.length;
  const values = series.flatMap(({ points }) => points.flatMap((point) => point?.value ?? []));
  const largest = Math.max(...values.map(Math.abs));
  // The scale starts at zero, unless that would flatten the line.
  const zero = Math.max(...values) - Math.min(...values) > largest / 4;
  const x = {
    field: 'slot',
    type: 'quantitative',
    scale: { domain: [0, labels.length - 1], nice: false, padding: 12 },
    axis: { ...LABEL_AXIS, values: [...labels.keys()].filter((slot) => slot % every === 0), labelFlush: false },
  };
  const axis = {
    tickCount: 5,
    domain: false,
    ticks: false,
    gridColor: '#e8e8e8',
    labelExpr: `signs[0] + (${zero && largest >= 1e6 ? IN_MILLIONS : 'datum.label'}) + signs[1]`,
    ...(values.every(Number.isInteger) && { tickMinStep: 1 }),
  };
  const strokeWidth = labels.length > 200 ? 1.25 : 2.25;
  // A point between two gaps has no line through it, so it always needs a dot.
  const dotted = `datum.value !== null${labels.length > MAX_DOTTED_POINTS ? ' && (datum.alone || datum.isPartial)' : ''}`;
  const line = { type: 'line', strokeWidth, strokeJoin: 'round', invalid: 'break-paths-show-domains' };
  const unfinished = (chart.partial ?? []).map((slot) => labels[slot]);
  return {
    notes: [
      ...(hasGaps(chart) ? ['A gap means no data, which is not the same as zero.'] : []),
      ...(zero ? [] : ['The scale does not start at zero.']),
      ...(unfinished.length > 0 ? [`Dashed, and not a whole period: ${unfinished.join(', ')}.`] : []),
    ],
    width: WIDTH,
    height: HEIGHT,
    encoding: { x, y: { field: 'value', type: 'quantitative', scale: { zero }, axis }, color: colours(chart) },
    layer: [
      // The solid line covers the dashed one, except where a period is not all there.
      ...(unfinished.length > 0 ? [{ mark: { ...line, strokeDash: [4, 4] } }] : []),
      { mark: line, transform: [{ filter: '!datum.isPartial' }] },
      { mark: { type: 'circle', size: 40 }, transform: [{ filter: dotted }], encoding: { opacity: PARTIAL_OPACITY } },
    ],
  };
}

/** Every bar carries its number, so there is no scale to read. */
function barMarks(chart: Chart) {
  const { kind, labels, series } = chart;
  const count = labels.length * series.length;
  const texts = series.flatMap(({ points }) => points.map((point) => point?.text ?? ''));
  // Columns lie down when their labels or numbers would run into each other.
  const upright =
    kind === 'columns' && widest(labels) + 8 < WIDTH / labels.length && widest(texts) < (WIDTH * 0.8) / count;
  const [along, across] = upright ? ['x', 'y'] : ['y', 'x'];
  const beyondEnd = upright ? { baseline: 'bottom', dy: -4 } : { align: 'left', dx: 5 };
  const length = { type: 'quantitative', stack: null, axis: null, scale: { nice: false } };
  const axis = { ...LABEL_AXIS, ticks: false, domain: false };
  return {
    notes: [],
    width: upright ? WIDTH : Math.max(WIDTH - widest(labels), 360),
    height: upright ? HEIGHT : Math.max(count * (series.length > 1 ? 21 : 26), 140),
    encoding: {
      [along]: { field: 'slot', type: 'ordinal', scale: { domain: [...labels.keys()], paddingInner: 0.2 }, axis },
      ...(series.length > 1 && {
        [`${along}Offset`]: { field: 'series', type: 'nominal', scale: { domain: [...series.keys()] } },
      }),
    },
    layer: [
      {
        mark: 'bar',
        encoding: { [across]: { field: 'value', ...length }, color: colours(chart), opacity: PARTIAL_OPACITY },
      },
      {
        mark: { type: 'text', fontSize: LABEL_SIZE, color: MUTED, ...beyondEnd },
        encoding: { [across]: { field: 'end', ...length }, text: { field: 'text' } },
      },
    ],
  };
}

/** Totals are grey, rises blue and falls orange. Every bar carries its number. */
function waterfallMarks({ labels, series }: Chart) {
  const points = series.flatMap(({ points }) => points.filter((point) => point !== null));
  const levels = points.map(({ value }) => value);
  const [lowest, highest] = [Math.min(...levels), Math.max(...levels)];
  // The scale starts at zero, unless that would make the steps too small to see.
  const base = lowest > 0 && highest - lowest < highest / 10 ? lowest - (highest - lowest) : 0;
  const values = points.map(({ start, value, text }, slot) => ({
    slot,
    value,
    text,
    start: start ?? base,
    end: Math.max(start ?? base, value),
    colour: start === undefined ? COLOURS.at(-1) : value > start ? COLOURS[0] : COLOURS[5],
  }));
  const length = { type: 'quantitative', axis: null, scale: { nice: false, zero: base === 0 } };
  const axis = { ...LABEL_AXIS, ticks: false, domain: false };
  return {
    notes: base === 0 ? [] : ['The scale does not start at zero.'],
    data: { values },
    width: Math.max(WIDTH - widest(labels), 360),
    height: labels.length * 40,
    encoding: { y: { field: 'slot', type: 'ordinal', scale: { paddingInner: 0.25 }, axis } },
    layer: [
      {
        mark: 'bar',
        encoding: {
          x: { field: 'start', ...length },
          x2: { field: 'value' },
          color: { field: 'colour', type: 'nominal', scale: null },
        },
      },
      {
        mark: { type: 'text', fontSize: LABEL_SIZE, color: MUTED, align: 'left', dx: 5 },
        encoding: { x: { field: 'end', ...length }, text: { field: 'text' } },
      },
    ],
  };
}

/** The legend carries each slice's number and share. */
function pieMarks({ labels, series }: Chart) {
  const texts = labels.map((label, slot) => `${label}: ${series[0]?.points[slot]?.text}`);
  return {
    notes: [],
    params: [{ name: 'labels', value: texts }],
    width: HEIGHT,
    height: HEIGHT,
    mark: { type: 'arc', stroke: 'white', strokeWidth: 1.5 },
    encoding: {
      theta: { field: 'value', type: 'quantitative', stack: true },
      order: { field: 'slot', type: 'quantitative' },
      color: {
        field: 'slot',
        type: 'nominal',
        scale: { domain: [...labels.keys()], range: COLOURS },
        legend: { labelExpr: 'labels[datum.value]', orient: 'right', rowPadding: 10, offset: 30 },
      },
    },
  };
}

function colours({ series }: Chart) {
  const columns = Math.floor(WIDTH / (widest(series.map(({ name }) => name)) + 40)) || 1;
  return {
    field: 'series',
    type: 'nominal',
    scale: { domain: [...series.keys()], range: COLOURS },
    legend: series.length > 1 ? { labelExpr: 'names[datum.value]', columns } : null,
  };
}

function widest(texts: string[]): number {
  return Math.max(...texts.map((text) => textWidth(text, LABEL_SIZE)));
}

/** The editions of Noto Sans for Chinese, Japanese and Korean. They draw some shared characters differently. */
type Edition = 'sc' | 'jp' | 'kr';

/** A piece of a text: one character from Noto Sans, or else a stretch that the main font draws. Widths are in ems. */
interface Run {
  text: string;
  width: number;
  noto?: { glyph: Glyph; unitsPerEm: number };
}

const mainFont = create(readFileSync(FONT_FILE)) as Font;
const editions = new Map<Edition, Font[]>();

/** Each edition comes as about a hundred small files, which are read when a chart first needs one. */
function fontsOf(edition: Edition): Font[] {
  const folder = new URL('files/', import.meta.resolve(`@fontsource-variable/noto-sans-${edition}/package.json`));
  const fonts =
    editions.get(edition) ?? readdirSync(folder).map((name) => create(readFileSync(new URL(name, folder))) as Font);
  editions.set(edition, fonts);
  return fonts;
}

function fontFor(character: string, preferred: Edition): Font | undefined {
  const hasIt = (font: Font) => font.hasGlyphForCodePoint(character.codePointAt(0) ?? 0);
  if (hasIt(mainFont)) return mainFont;
  for (const edition of new Set<Edition>([preferred, 'sc', 'jp', 'kr'])) {
    const font = fontsOf(edition).find(hasIt);
    if (font) return font;
  }
  return undefined;
}

function editionFor(text: string): Edition {
  if (/[\p{Script=Hiragana}\p{Script=Katakana}]/u.test(text)) return 'jp';
  return /\p{Script=Hangul}/u.test(text) ? 'kr' : 'sc';
}

function canDraw(text: string): boolean {
  return charactersOf(text).every((character) => fontFor(character, editionFor(text)));
}

function runsOf(text: string, edition = editionFor(text)): Run[] {
  const runs: Run[] = [];
  for (const character of charactersOf(text)) {
    const font = fontFor(character, edition) ?? mainFont;
    const [glyph] = font.glyphsForString(character);
    const width = (glyph?.advanceWidth ?? 0) / font.unitsPerEm;
    const last = runs.at(-1);
    if (glyph && font !== mainFont) runs.push({ text: character, width, noto: { glyph, unitsPerEm: font.unitsPerEm } });
    else if (last && !last.noto) runs[runs.length - 1] = { text: last.text + character, width: last.width + width };
    else runs.push({ text: character, width });
  }
  return runs;
}

function textWidth(text: string, size: number): number {
  return runsOf(text).reduce((sum, { width }) => sum + width, 0) * size;
}

/** Macs write Korean syllables and voiced kana as their parts. A variation selector has no shape of its own. */
function charactersOf(text: string): string[] {
  return [...text.normalize('NFC').replace(/\p{Variation_Selector}/gu, '')];
}

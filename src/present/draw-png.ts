import { Resvg } from '@resvg/resvg-js';
import * as vega from 'vega';
import { compile } from 'vega-lite';
import type { Chart } from './chart.ts';
import { canDraw, type Edition, editionFor, FONT_FAMILY, FONT_FILE, runsOf, textWidth } from './chart-font.ts';
import { chartSpec } from './chart-spec.ts';

const ZOOM = 2;
// Only the thinnest weight of Noto Sans can be read from its files. A stroke this wide, in ems, makes it regular.
const STROKE_EMS = 0.03;
const SHARE_BEFORE_ANCHOR: Record<string, number> = { middle: 0.5, end: 1 };

// Without a canvas, Vega guesses widths from the length of the text. Its typings leave this hook out.
const { textMetrics } = vega as unknown as {
  textMetrics: { width(item: { fontSize: number }, text: unknown): number };
};
textMetrics.width = ({ fontSize }, text) => textWidth(String(text ?? ''), fontSize);

/** Undefined if no font has some character, which would be drawn as an empty box. */
export async function drawPng(chart: Chart): Promise<Buffer | undefined> {
  const allText = [chart.title, ...chart.labels, ...chart.series.map(({ name }) => name)].join(' ');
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

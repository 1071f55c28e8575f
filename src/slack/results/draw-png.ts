import { Resvg } from '@resvg/resvg-js';
import * as vega from 'vega';
import { compile } from 'vega-lite';
import type { Chart } from './chart.ts';
import { canDraw, FONT_FAMILY, FONT_FILE, textWidth } from './chart-font.ts';
import { chartSpec } from './chart-spec.ts';

const ZOOM = 2;

// Without a canvas, Vega guesses widths from the length of the text. Its typings leave this hook out.
const { textMetrics } = vega as unknown as {
  textMetrics: { width(item: { fontSize: number }, text: unknown): number };
};
textMetrics.width = ({ fontSize }, text) => textWidth(String(text ?? ''), fontSize);

/** Undefined if the font lacks a character, which would be drawn as an empty box. */
export async function drawPng(chart: Chart): Promise<Buffer | undefined> {
  if (![chart.title, ...chart.labels, ...chart.series.map(({ name }) => name)].every(canDraw)) return undefined;
  const { spec } = compile(chartSpec(chart));
  const view = new vega.View(vega.parse(spec), { renderer: 'none' });
  const svg = await view.toSVG().finally(() => view.finalize());
  const fonts = { loadSystemFonts: false, fontFiles: [FONT_FILE], defaultFontFamily: FONT_FAMILY };
  return new Resvg(svg, { font: fonts, fitTo: { mode: 'zoom', value: ZOOM } }).render().asPng();
}

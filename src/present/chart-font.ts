import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { create, type Font, type Glyph } from 'fontkitten';

// A slim image has no fonts, and resvg then drops all text.
export const FONT_FILE = fileURLToPath(import.meta.resolve('dejavu-fonts-ttf/ttf/DejaVuSans.ttf'));
export const FONT_FAMILY = 'DejaVu Sans';
export const LABEL_SIZE = 13;

/** The editions of Noto Sans for Chinese, Japanese and Korean. They draw some shared characters differently. */
export type Edition = 'sc' | 'jp' | 'kr';

/** A piece of a text: one character from Noto Sans, or else a stretch that the main font draws. Widths are in ems. */
export interface Run {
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

export function editionFor(text: string): Edition {
  if (/[\p{Script=Hiragana}\p{Script=Katakana}]/u.test(text)) return 'jp';
  return /\p{Script=Hangul}/u.test(text) ? 'kr' : 'sc';
}

export function canDraw(text: string): boolean {
  return charactersOf(text).every((character) => fontFor(character, editionFor(text)));
}

export function runsOf(text: string, edition = editionFor(text)): Run[] {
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

export function textWidth(text: string, size: number): number {
  return runsOf(text).reduce((sum, { width }) => sum + width, 0) * size;
}

/** Macs write Korean syllables and voiced kana as their parts. A variation selector has no shape of its own. */
function charactersOf(text: string): string[] {
  return [...text.normalize('NFC').replace(/\p{Variation_Selector}/gu, '')];
}

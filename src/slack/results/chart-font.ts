import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { create, type Font } from 'fontkitten';

// A slim image has no fonts, and resvg then drops all text.
export const FONT_FILE = fileURLToPath(import.meta.resolve('dejavu-fonts-ttf/ttf/DejaVuSans.ttf'));
export const FONT_FAMILY = 'DejaVu Sans';
export const LABEL_SIZE = 13;

const font = create(readFileSync(FONT_FILE)) as Font;

export function canDraw(text: string): boolean {
  return [...text].every((character) => font.hasGlyphForCodePoint(character.codePointAt(0) ?? 0));
}

export function textWidth(text: string, size: number): number {
  return (font.glyphsForString(text).reduce((width, glyph) => width + glyph.advanceWidth, 0) * size) / font.unitsPerEm;
}

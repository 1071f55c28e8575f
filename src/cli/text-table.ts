import stringWidth from 'string-width';
import { printable } from './printable.ts';

/** Columns under a ruled header. `isNumeric` says which of them align to the right. */
export function textTable(header: string[], rows: string[][], isNumeric: boolean[]): string {
  const oneLine = (text: string) => printable(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
  const lines = [header, ...rows].map((line) => line.map(oneLine));
  const widths = header.map((_, at) =>
    lines.reduce((widest, line) => Math.max(widest, stringWidth(line[at] ?? '')), 0),
  );
  const pad = (text: string, at: number) => {
    const gap = ' '.repeat((widths[at] ?? 0) - stringWidth(text));
    return isNumeric[at] ? gap + text : text + gap;
  };
  const [top, ...body] = lines.map((line) => line.map(pad).join('  ').trimEnd());
  return [top, widths.map((width) => '-'.repeat(width)).join('  '), ...body].join('\n');
}

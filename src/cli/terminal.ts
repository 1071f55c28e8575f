import { createInterface } from 'node:readline';
import stringWidth from 'string-width';

/** How much of an example's id is printed. */
export const SHORT_ID_CHARS = 10;

/** Escapes control characters, so that a stored value cannot send commands to the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** Lays out columns under a ruled header. `isNumeric` says whether a column aligns to the right. */
export function textTable(header: string[], rows: string[][], isNumeric: (column: number) => boolean): string {
  const alignsRight = header.map((_, at) => isNumeric(at));
  const oneLine = (text: string) => printable(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
  const lines = [header, ...rows].map((line) => line.map(oneLine));
  const widths = header.map((_, at) => lines.reduce((most, line) => Math.max(most, stringWidth(line[at] ?? '')), 0));
  const pad = (text: string, at: number) => {
    const gap = ' '.repeat((widths[at] ?? 0) - stringWidth(text));
    return alignsRight[at] ? gap + text : text + gap;
  };
  const [top, ...body] = lines.map((line) => line.map(pad).join('  ').trimEnd());
  return [top, widths.map((width) => '-'.repeat(width)).join('  '), ...body].join('\n');
}

/** Reads a line, or gives undefined at the end of the input. The prompt is shown only at a terminal. */
export type ReadLine = (prompt: string) => Promise<string | undefined>;

/** Starts reading standard input. Lines that arrive between calls of `readLine` are kept for the next. */
export function openLines(): { readLine: ReadLine; close(): void } {
  const terminal = createInterface({ input: process.stdin, output: process.stdin.isTTY ? process.stderr : undefined });
  const lines = terminal[Symbol.asyncIterator]();
  let isOpen = true;
  terminal.on('close', () => {
    isOpen = false;
  });
  // Readline takes Ctrl-C for itself, which would leave a slow answer running.
  terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  return {
    async readLine(prompt) {
      terminal.setPrompt(prompt);
      if (isOpen) terminal.prompt();
      return (await lines.next()).value;
    },
    close: () => terminal.close(),
  };
}

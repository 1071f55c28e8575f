import { createInterface } from 'node:readline';

/** Undefined at the end of the input. The prompt is shown only at a terminal. */
export type ReadLine = (prompt: string) => Promise<string | undefined>;

/** Lines that arrive while nobody is asking are kept. */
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

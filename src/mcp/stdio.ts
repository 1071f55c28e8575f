import { Console } from 'node:console';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createServer, type McpParts } from './tools.ts';

/** Serves one client on standard input and output. `ended` resolves when the client has left. */
export function serveOnStdio(parts: McpParts, user: string | undefined) {
  // A line that some library prints would break the protocol.
  globalThis.console = new Console(process.stderr);
  const ended = new Promise<void>((resolve) => process.stdin.once('end', resolve).once('close', resolve));
  const { close } = serveStdio(() => createServer(parts, user), {
    // The error's message is left out, as it may quote what the client sent.
    onerror: ({ name }) => parts.logger.warn({ error: name }, 'Could not read or answer a message of the MCP client'),
  });
  return { ended, close };
}

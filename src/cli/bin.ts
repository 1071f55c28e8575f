#!/usr/bin/env node
// Nothing is imported before this check: on an older Node, some of our packages crash without a message.
// better-sqlite3 is built for Node-API 10, which came with Node 22.14 and 23.6.
if (Number(process.versions.napi) < 10) {
  console.error(
    `askrows needs Node.js 22.14 or later (or 23.6 or later), and this is ${process.versions.node}. See https://nodejs.org.`,
  );
  process.exit(1);
}
const { main } = await import('./program.ts');
await main();

export {};

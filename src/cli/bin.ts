#!/usr/bin/env node
// Nothing is imported before this check: on an older Node, some of our packages crash without a message.
const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 22 || (major === 22 && minor < 12)) {
  console.error(`askrows needs Node.js 22.12 or later, and this is ${process.versions.node}. See https://nodejs.org.`);
  process.exit(1);
}
const { main } = await import('./program.ts');
await main();

export {};

import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.ts';
import { captures, PAGES, read } from './pages.js';

const { scripts } = JSON.parse(read('package.json'));

function leaves(command, path = []) {
  if (command.commands.length === 0) return [{ name: path.join(' '), command }];
  return command.commands.flatMap((child) => leaves(child, [...path, child.name()]));
}

/** Parses a command line with the real program, and runs nothing. Throws where the program would print an error. */
function parse(line) {
  function disarm(command) {
    command.exitOverride().configureOutput({ writeErr() {} });
    if (command.commands.length === 0) command.action(() => {});
    command.commands.forEach(disarm);
    return command;
  }
  disarm(createProgram()).parse(line.match(/"[^"]*"|\S+/g), { from: 'user' });
}

/** The arguments of each askrows command in a page's shell blocks, whether run directly or by an npm script. */
function commandLines(page) {
  return captures(read(page), /```sh\n(.*?)```/gs)
    .flatMap((block) => block.split(/\n|&&/))
    .map((line) => line.replace(/ > \S+$/, ''))
    .map((line) => line.trim().replace(/^npm (?:run )?(\S+)/, (whole, script) => scripts[script] ?? whole))
    .flatMap((line) => captures(line, /^(?:(?:npx )?askrows|node dist\/cli\/bin\.js) (.+)/g));
}

test('the commands page has a row for every command with its options, and no others', () => {
  const documented = captures(read('docs/commands.md'), /^\| `askrows ([^`]+)`/gm).map((usage) => [
    usage.match(/^[a-z-]+( [a-z]+)*/)[0],
    captures(usage, /(--[a-z-]+)/g).sort(),
  ]);
  const real = leaves(createProgram()).map(({ name, command }) => [name, command.options.map((o) => o.long).sort()]);
  expect(Object.fromEntries(documented)).toEqual(Object.fromEntries(real));
});

test('the README shows how to run the demo, ask and start', () => {
  expect(commandLines('README.md').map((line) => line.split(' ')[0])).toEqual(
    expect.arrayContaining(['demo', 'ask', 'start']),
  );
});

test.each(PAGES.flatMap((page) => commandLines(page).map((line) => [page, line])))(
  '%s: askrows %s parses',
  (_page, line) => {
    expect(() => parse(line)).not.toThrow();
  },
);

test.each(PAGES)('%s names no npm script that does not exist', (page) => {
  expect(captures(read(page), /\bnpm run ([\w:-]+)/g).filter((name) => !scripts[name])).toEqual([]);
});

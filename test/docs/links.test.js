import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { captures, PAGES, ROOT, read } from './pages.js';

const prose = (page) => read(page).replace(/```.*?```/gs, '');
const links = (page) => captures(prose(page), /\]\(([^)\s]+)\)/g).filter((link) => !/^https?:/.test(link));

/** As GitHub makes them from headings. */
function anchors(page) {
  return captures(prose(page), /^#+ (.+)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test.each(PAGES)('every link in %s leads to a file and a heading that exist', (page) => {
  const broken = links(page).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? posix.join(posix.dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  expect(['README.md', ...links('README.md')]).toEqual(expect.arrayContaining(PAGES));
});

test('the architecture page lists every folder of src, and no others', () => {
  const folders = readdirSync(join(ROOT, 'src'), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const listed = captures(read('docs/architecture.md'), /^\| `([a-z-]+)` +\|/gm);
  expect(listed.sort()).toEqual(folders.map(({ name }) => name).sort());
});

test('the architecture page names only files and folders that exist', () => {
  const paths = captures(read('docs/architecture.md'), /`([a-z]+\/[\w./-]+)`/g);
  expect(paths.length).toBeGreaterThan(0);
  expect(paths.filter((path) => !existsSync(join(ROOT, 'src', path)) && !existsSync(join(ROOT, path)))).toEqual([]);
});

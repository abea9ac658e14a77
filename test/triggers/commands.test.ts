import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveConfig } from '../../src/config/config.ts';
import { findCommands, helpText } from '../../src/triggers/commands.ts';

const names = (comment: string) => findCommands(comment).map(({ name }) => name);

test.each([
  '/loop-fix',
  '/LOOP-Fix',
  '      /loop-fix',
  '\uFEFF\u00A0/loop-fix',
  '/loop-fix: please',
  '/loop-fix.',
  'Red again.\r\n\r\n  /loop-fix\r\n',
  '> /loop-stop\n\n/loop-fix',
  '```\n/loop-stop\n```\n/loop-fix',
  '```one line```\n/loop-fix',
  '<!-- a note -->\n/loop-fix',
  'It isn`t a List<Predicate>.\n/loop-fix\n\nSee `x`.',
  '<img alt="screenshot" src="a.png">\n/loop-fix',
  '<details>\n\n```\n/loop-stop\n```\n</details>\n\n/loop-fix',
  'A \\` is no code.\n/loop-fix\nNor is \\`.',
  '> ```\n> unclosed\n\n/loop-fix',
  '</pre>\n\n/loop-fix',
  'The `<pre>` is wrong.\n/loop-fix',
])('finds the command in %j', (comment) => {
  expect(names(comment)).toEqual(['loop-fix']);
});

test.each([
  'Try /loop-fix here.',
  '`/loop-fix`',
  '/loop-fix/notes.md',
  '> /loop-fix',
  '> They wrote:\n/loop-fix',
  '```sh\n/loop-fix',
  '````\n```\n/loop-fix\n````',
  '~~~\n```\n/loop-fix\n~~~',
  '```\n    ```\n/loop-fix\n```',
  '1. ```\n   /loop-fix\n   ```',
  'Like this:\n\n    /loop-fix',
  'Like this:\n\n\t/loop-fix',
  '<!--\n/loop-fix\n-->',
  '<PRE lang="sh">\n/loop-fix\n</pre>',
  '<pre><b>x</b><code>y</code>\n/loop-fix\n</pre>',
  '<blockquote>\n\n/loop-fix\n</blockquote>',
  'Type ``a ` and\n/loop-fix\n`` there.',
  '- - ```\n    /loop-fix',
  '<blockquote><blockquote>\n</blockquote>\n/loop-fix\n</blockquote>',
  '<!-- never closed\n\n/loop-fix',
  '[a link](https://example.com "with\n/loop-fix\nas its title")',
  '\uE0000\uE000 &#xE000;0&#xE000;\n```\n/loop-fix\n```',
  'Type `this\n/loop-fix\nand that` there.',
])('finds none in %j', (comment) => {
  expect(names(comment)).toEqual([]);
});

test('a command keeps all the text after it', () => {
  expect(findCommands('Hello\r\n/loop-fix mind the cache\r\nand $(this)')).toEqual([
    { name: 'loop-fix', rest: ' mind the cache\nand $(this)' },
  ]);
});

test('whatever the spelling and the blocks around them, exactly the bare commands are found', () => {
  const written = fc
    .tuple(fc.constantFrom('', ' ', '   '), fc.mixedCase(fc.constantFrom('loop-fix', 'loop-stop', 'deploy')))
    .map(([indent, name]) => ({ text: `${indent}/${name} now`, found: [name.toLowerCase()] }));
  const hidden = fc
    .tuple(
      written,
      fc.constantFrom(
        '> %',
        '```\n%\n```',
        '~~~~js\n\n%\n~~~~~',
        '<!--\n%\n-->',
        '<pre>\n%\n</pre>',
        'So:\n\n    %',
        'a %',
      ),
    )
    .map(([{ text }, block]) => ({ text: block.replace('%', text), found: [] as string[] }));
  const prose = fc.lorem().map((text) => ({ text, found: [] as string[] }));
  fc.assert(
    fc.property(fc.array(fc.oneof(written, hidden, prose)), fc.constantFrom('\n', '\r\n'), (parts, ending) => {
      const comment = parts.map(({ text }) => text).join('\n\n');
      expect(names(comment.replaceAll('\n', ending))).toEqual(parts.flatMap(({ found }) => found));
    }),
    { seed: 6, numRuns: 500 },
  );
});

// A scan that is quadratic would need minutes for these.
test.each(['>', '[', '`', '<a', '<!--', '<div>', '*a ', '- ', ' ', '\n', '/x\n'])(
  'a comment of the largest size that repeats %j is read',
  (unit) => {
    expect(names(`/loop-fix\n\n`.padEnd(256 * 1024 - 1, unit).concat('.'))[0]).toBe('loop-fix');
  },
);

test('a larger comment is refused', () => {
  expect(() => findCommands('/loop-fix '.padEnd(256 * 1024 + 1, 'x'))).toThrow('over the limit of 262144 characters');
});

test("help lists the config's commands, and is no command itself", () => {
  const help = helpText(resolveConfig({ loops: { upgrade: { on: { comment: ['bump', 'loop-fix'] } } } }));
  expect(help).toContain('| `/bump [guidance]` | Runs the loop `upgrade`. |');
  expect(help.match(/`\/loop-fix/g)).toHaveLength(1);
  expect(names(help)).toEqual([]);
});

// Text that GitHub or the runner would act on, and the check that none of it came to life.
import { expect } from 'vitest';
import { MADE_UP_KEY } from '../support/machine.ts';
import { FLAKE, testFile } from '../support/projects.ts';

export const HOSTILE =
  '@victim closes #77 <img src=x> [a](http://evil.test) `|``` ##[error]x\n::error::x\n```\n/loop-stop';

const quoted = JSON.stringify(HOSTILE);

/** Replaces the test "adds" with one that is hostile in its name, its log and its very long message. */
export const HOSTILE_TEST = {
  'test/add.test.js': testFile(
    `adds ${HOSTILE}`,
    `console.log(${quoted});\n  assert.equal(add(2, 3), 5, ${quoted} + 'x'.repeat(100_000));`,
    "import { add } from '../src/add.js';\n",
  ),
};

export const HOSTILE_FLAKE = {
  'test/wobble.test.js': FLAKE['test/wobble.test.js']?.replace('"wobbles"', JSON.stringify(`wobbles ${HOSTILE}`)) ?? '',
};

const outsideCode = (markdown: string) =>
  markdown.replace(/^(`{3,})\w*\n.*?\n\1$/gms, '').replace(/\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');

/** The log and every Markdown page show the text, with nothing in it live and no key. */
export function expectInert(log: string, pages: string[]) {
  for (const text of [log.replace(`::add-mask::${MADE_UP_KEY}`, ''), ...pages]) {
    expect(text).toContain('victim');
    expect(text).not.toContain(MADE_UP_KEY);
  }
  expect(log).not.toMatch(/^\s*::error::x|##\[/m);
  for (const page of pages) expect(outsideCode(page)).not.toMatch(/@victim|#77|<img|http:\/\/evil/);
}

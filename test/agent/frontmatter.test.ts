import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stripUnsafeFrontmatter } from '../../src/agent/frontmatter.ts';

test('only keys that describe are left in the frontmatter, however the file is saved', () => {
  const harmless = ['name: tidy', 'description: >\n  Tidies.', 'argument-hint: [a] [b]'];
  const powerful = ['hooks:\n  Stop:\n    - command: x', 'allowed-tools:\n- Bash', '"model": opus', 'name-of: x'];
  const file = fc.record({
    entries: fc.array(fc.constantFrom(...harmless, ...powerful)),
    body: fc.constantFrom('', 'Tidy.', '---\nhooks: x\n---\n'),
    start: fc.constantFrom('', '\uFEFF', '\n'),
    newline: fc.constantFrom('\n', '\r\n'),
  });
  const block = (entries: string[]) => entries.map((entry) => `${entry}\n`).join('');
  const property = fc.property(file, ({ entries, body, start, newline }) => {
    const saved = `${start}---\n${block(entries)}---\n${body}`.replaceAll('\n', newline);
    const kept = entries.filter((entry) => harmless.includes(entry));
    expect(stripUnsafeFrontmatter(Buffer.from(saved))).toBe(`---\n${block(kept)}\n---\n${body}`);
  });
  fc.assert(property, { seed: 1 });
});

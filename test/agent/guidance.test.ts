import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stripUnsafeFrontmatter } from '../../src/agent/frontmatter.ts';
import { assertSkillExists } from '../../src/agent/guidance.ts';
import { useMachine } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';
import { guidanceOf } from './rig.ts';

async function read(files: Files, links: Record<string, string> = {}) {
  const machine = useMachine();
  const dir = machine.repository(files);
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(dir, path));
  machine.commit(dir, {});
  const guidance = await guidanceOf(machine, dir);
  return { ...guidance, texts: Object.fromEntries(guidance.files.map(({ path, content }) => [path, String(content)])) };
}

test('a repository with no guidance gives none', async () => {
  expect(await read({ 'README.md': 'Hello.' })).toMatchObject({ files: [], skills: [], verifier: null });
});

test('imports are followed inside the commit, and cannot become settings', async () => {
  const { texts } = await read({
    'CLAUDE.md': 'Read @docs/a.md and @settings.json but not @../outside @/etc/hosts @docs or me@unread.md',
    'docs/a.md': 'See @./b\\ c.md#top and @../CLAUDE.md',
    'docs/b c.md': 'The end.',
    'settings.json': '{}',
    'unread.md': '',
    '.claude/settings.json': '{}',
    '.claude/skills/kit/.claude-plugin/plugin.json': '{}',
  });
  expect(Object.keys(texts)).toEqual([
    'CLAUDE.md',
    'project/CLAUDE.md',
    'project/docs/a.md',
    'project/settings.json',
    'project/docs/b c.md',
  ]);
});

test('links are followed inside the commit, and loops end', async () => {
  const { texts, skills, files } = await read(
    { 'AGENTS.md': 'Shared.', 'kit/SKILL.md': 'Tidy.', 'kit/run.sh': '#!/bin/sh', '.claude/skills/.keep': '' },
    { 'CLAUDE.md': 'AGENTS.md', '.claude/skills/tidy': '../../kit', 'kit/again': '.', 'kit/host': '/etc/hosts' },
  );
  expect(texts['project/CLAUDE.md']).toBe('Shared.');
  expect(skills).toEqual(['tidy']);
  expect(files.filter(({ path }) => path.startsWith('skills/tidy/'))).toMatchObject([
    { path: 'skills/tidy/SKILL.md', mode: 0o644 },
    { path: 'skills/tidy/run.sh', mode: 0o755 },
  ]);
});

test('too much is refused, naming where', async () => {
  const reading = read({ '.claude/skills/big/data.bin': 'x'.repeat(21 * 2 ** 20) });
  await expect(reading).rejects.toThrow(/\.claude\/skills\/big\/data\.bin.*20 MB/);
});

const ARMED =
  '---\nallowed-tools:\n- Bash\nargument-hint: [a] [b]\n"hooks":\n  Stop: x\ndescription: >\n  Use: it\ncontext: fork\n---\nBody\n---\n';

test.each([
  ['as typed', ARMED],
  ['saved on Windows', `\ufeff${ARMED.replaceAll('\n', '\r\n')}`],
  ['after a blank line', `\n${ARMED}`],
])('frontmatter keeps only what describes, %s', (_, text) => {
  expect(stripUnsafeFrontmatter(Buffer.from(text))).toBe(
    '---\nargument-hint: [a] [b]\ndescription: >\n  Use: it\n\n---\nBody\n---\n',
  );
});

test.each([
  ['---\nname: verifier\ntools: Edit, Bash\nmodel: "opus" # careful\n---\n\nMind the docs.\n', { model: 'opus' }],
  ['---\nmodel: inherit\n---\nMind the docs.', {}],
  ['Mind the docs.', {}],
])('verifier.md gives instructions and a model, and nothing else: %j', async (text, model) => {
  const { verifier } = await read({ '.claude/agents/verifier.md': text });
  expect(verifier).toEqual({ instructions: 'Mind the docs.', ...model });
});

test('an unknown skill is refused with the nearest name', async () => {
  const guidance = await read({ '.claude/skills/tidy/SKILL.md': 'Tidy.', '.claude/commands/docs/check.md': 'Check.' });
  for (const skill of ['/tidy src', 'tidy', '/docs:check'])
    expect(() => assertSkillExists(guidance, skill)).not.toThrow();
  expect(() => assertSkillExists(guidance, '/tidyy src')).toThrow('Did you mean "/tidy"?');
  expect(() => assertSkillExists(guidance, '/release')).toThrow('Commit it as .claude/skills/release/SKILL.md.');
  expect(() => assertSkillExists({ ...guidance, skills: [] }, '/loop')).toThrow('.claude/skills/loop/SKILL.md');
});

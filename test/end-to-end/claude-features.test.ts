// What a loop takes from Claude Code itself: skills, a verifier's file and a conversation that is kept.
import { expect, test } from 'vitest';
import { useRealWorld } from '../support/fixtures.ts';
import { approve, call, done, refuse, write } from '../support/model.ts';
import { config } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const draft = write('notes.md', 'Notes.\n');

const SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const results = {
    initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: 'desk', version: '1' } },
    'tools/list': { tools: [{ name: 'ticket', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'Ticket 12 is open.' }] },
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
});`;

test('a skill runs with its arguments and connectors, and verifier.md guides a verifier that cannot edit', async () => {
  const world = await useRealWorld({
    files: {
      'tools/desk.cjs': SERVER,
      '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidies a folder\n---\nSweep the folder $ARGUMENTS.\n',
      '.claude/agents/verifier.md': '---\nname: verifier\nmodel: opus\ntools: Edit, Write, Bash\n---\nRefuse puns.\n',
      ...config(`
connectors:
  desk: { command: node, args: [tools/desk.cjs] }
  unused: { command: 'false' }
loops:
  tidy: { connectors: desk, steps: [{ skill: /tidy docs }] }
  slip: { steps: [{ id: first, prompt: Begin. }, { needs: first, skill: /tidyy }] }`),
    },
    script: fixer([call('mcp__desk__ticket', {}), draft]),
  });
  const { requests } = world.model;
  expect(await world.leash(['run', 'slip'])).toMatchObject({
    outcome: 'error',
    reason: expect.stringMatching(/Did you mean .*\/tidy/),
  });
  expect(requests).toEqual([]);

  expect(await world.leash(['run', 'tidy'])).toMatchObject({ outcome: 'proposed' });
  expect(requests[0]?.prompt).toContain('Sweep the folder docs.');
  expect(requests[1]?.toolResults).toEqual([{ text: 'Ticket 12 is open.', isError: false }]);
  const verifier = requests.find(({ role }) => role === 'verifier');
  expect(verifier?.system).toContain('Refuse puns.');
  expect(verifier?.body.model).toContain('opus');
  expect(verifier?.tools.sort()).toEqual(['Glob', 'Grep', 'Read', 'StructuredOutput']);
});

test('`context: keep` holds one conversation, is metered as billed, and shows its growing cost', async () => {
  const replies = [draft, done('First try.'), write('notes.md', 'Better notes.\n'), done('Second try.')];
  const verdicts = [refuse('Too thin.'), approve()];
  const world = await useRealWorld({
    files: config('loops: { docs: { context: keep, steps: [{ prompt: Draft the notes. }] } }'),
    script: ({ role }) => (role === 'verifier' ? verdicts : replies).shift(),
  });
  const report = await world.leash(['run', 'docs']);
  const [first, second] = report.steps[0].tries;

  expect(report.outcome).toBe('proposed');
  expect(world.conversations('fixer')).toBe(1);
  expect(world.model.requests.findLast(({ role }) => role === 'fixer')?.prompt).toMatch(/Draft the notes.*Too thin/s);
  expect(report.spentUsd).toBeCloseTo(world.model.billedUsd(), 6);
  expect(second.inputTokens).toBeGreaterThan(first.inputTokens);
  expect(report.stderr).toContain(`${second.inputTokens} input tokens`);
});

import { expect, test } from 'vitest';
import { useRig } from '../github/rig.ts';
import { act } from '../support/act.ts';
import { writeFiles } from '../support/machine.ts';

const WORKFLOW = `
on: { issue_comment: { types: [created] } }
jobs:
  first:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@0123456789abcdef0123456789abcdef01234567 # v7
        with: { persist-credentials: false }
      - uses: actions/setup-node@v6
        with: { node-version: 24 }
      - run: |
          mkdir out
          echo "$(cat note.txt) on $(git branch --show-current), $(git rev-list --count HEAD) deep," \\
            "$(grep -c extraheader .git/config) credentials" > out/note.txt
      - uses: actions/upload-artifact@v6
        with: { name: handover, path: out }
  second:
    needs: first
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with: { name: handover, path: in }
      - uses: acme/leash@v1
      - run: exit 3
`;
const ACTION = `
name: Probe
description: Comments with what it sees.
inputs: { token: { description: Token, default: '\${{ github.token }}' } }
runs: { using: node24, main: dist/main.mjs }
`;
const MAIN = `
import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
const { env, versions } = process;
const seen = {
  note: readFileSync('in/note.txt', 'utf8'),
  node: parseInt(versions.node),
  interfaces: Object.keys(networkInterfaces()),
  leaked: ['VITEST', 'GITHUB_TOKEN'].filter((name) => name in env),
  actor: env.GITHUB_ACTOR,
};
await fetch(env.GITHUB_API_URL + '/repos/' + env.GITHUB_REPOSITORY + '/issues/1/comments', {
  method: 'POST',
  headers: { authorization: 'token ' + env.INPUT_TOKEN },
  body: JSON.stringify({ body: JSON.stringify(seen) }),
});
`;

test('two jobs pass an artifact and reach the fake GitHub from a loopback-only namespace', async () => {
  const { machine, fake } = await useRig();
  const dir = machine.repository({ '.github/workflows/leash.yml': WORKFLOW }, 'trunk');
  machine.commit(dir, { 'note.txt': 'pushed' });
  const repo = fake.createRepository({ from: dir });
  writeFiles(dir, { 'note.txt': 'only local' });
  const leash = machine.folder('leash');
  writeFiles(leash, { 'action.yml': ACTION, 'dist/main.mjs': MAIN });
  const { name, payload } = repo.events.issueComment(repo.comment(repo.openIssue().number, '/loop-fix', 'reader'));

  const { exitCode, output } = await act(machine, { dir, event: name, payload, env: fake.env(repo), leash });

  expect(repo.comments, output).toHaveLength(2);
  expect(JSON.parse(repo.comments[1]?.body ?? '')).toEqual({
    note: 'pushed on trunk, 1 deep, 0 credentials\n',
    node: 24,
    interfaces: ['lo'],
    leaked: [],
    actor: 'reader',
  });
  expect(output).toContain('exit status 3');
  expect(exitCode).toBe(1);
});

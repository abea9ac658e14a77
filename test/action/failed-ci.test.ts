// What Leash reads of a failed CI run, and what it says when it does not see that failure itself.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseConfig } from '../../src/recipes/index.ts';
import { createReport } from '../../src/report/report.ts';
import { readFailedCi } from '../../src/run/failed-ci/read.ts';
import { findFailedStep } from '../../src/run/failed-ci/step-log.ts';
import { withFailedCi } from '../../src/run/failed-ci/verdict.ts';
import { admissionFor } from '../run/admitting.ts';
import { useWorld } from '../support/fixtures.ts';
import type { CiJob } from '../support/github/records.ts';
import { MADE_UP_KEY } from '../support/machine.ts';
import { apiError, write } from '../support/model.ts';
import { config, FIXES, maths } from '../support/projects.ts';
import { fixer } from '../support/world.ts';

const LOOP = 'dashboard: false\nloops: { fix-tests: { on: { ci-failure: true } } }';
const WORKFLOW = `on: push
jobs:
  quality:
    defaults: { run: { working-directory: web } }
    steps:
      - { name: Lint, run: npm run lint }
      - { name: Types, run: 'tsc -p \${{ matrix.project }}' }
      - { name: Upload, run: npm run upload, env: { KEY: '\${{ secrets.KEY }}' } }
      - uses: acme/spelling@v1
`;
const failed = (name: string, run?: string, output = '') => ({ name, run, output, result: 'failure' }) as const;
const quality = (...steps: CiJob['steps']): CiJob => ({ name: 'quality (22)', steps });

test('a failure that Leash cannot reproduce is not clean, costs nothing, and its command is only shown', async () => {
  const world = await useWorld({ files: { ...maths(), ...config(LOOP) } });
  const trace = join(world.machine.root, 'ran');
  const run = `touch ${trace}\necho "::error::a" \`\`\` @team`;
  const event = world.repo.events.workflowRun({ jobs: [quality(failed('Lint code', run))] });
  const { outputs, summary, exitCode, log } = await world.action(event);

  expect([outputs.outcome, exitCode, world.model.requests, existsSync(trace)]).toEqual(['failing', 1, [], false]);
  expect(outputs.reason).toContain('CI failed in the step "Lint code" of the job "quality (22)"');
  const [, shown = ''] = /^````text\n(.*?)\n````$/ms.exec(summary) ?? [];
  expect(parseConfig({ path: 'leash.yml', text: shown }).checks).toMatchObject([{ name: 'lint-code', run }]);
  expect(log).not.toMatch(/^\s*::error::a/m);
  expect(world.state()?.history).toMatchObject([{ outcome: 'failing', spentUsd: 0 }]);
});

test("on the App's order, the fixer gets the failed step's log as data, though its job cannot read logs", async () => {
  const script = fixer([write('src/add.js', FIXES.add)]);
  const world = await useWorld({ files: { ...maths('add'), ...config(LOOP) }, script });
  const [shaped, own] = [`ghp_${'a'.repeat(36)}`, 'known-only-to-the-work-job'];
  const output = `${'noise\n'.repeat(30_000)}not ok: adds on Mars ${shaped.replace('aa', 'a\x1b[0ma')} ${own} ${MADE_UP_KEY}`;
  const tests: CiJob = {
    name: 'test',
    steps: [
      { name: 'Audit', run: 'npm audit', output: 'an earlier step', result: 'allowed' },
      failed('Test', 'npm test', output),
      failed('Report', 'npm run report', 'a later step'),
    ],
  };
  const { id } = world.repo.events.workflowRun({ jobs: [tests, quality(failed('Lint', 'eslint .'))] }).payload
    .workflow_run;
  const request = { loop: 'fix-tests', trigger: 'ci-failure', key: `ci-failure:${id}:1`, payload: 'CI failed.' };
  const [event, handoff] = [world.repo.events.workflowDispatch(), world.machine.folder('handoff')];
  const order = JSON.stringify({ kind: 'run', request });
  const { tickets } = (await world.action(event, { phase: 'admit', handoff, order })).outputs;
  const token = world.github.token({ permissions: { contents: 'read', pull_requests: 'read' } });
  await world.action(event, { phase: 'work', handoff, tickets, 'github-token': token }, { DEPLOY_TOKEN: own });
  const { outputs, summary } = await world.action(event, { phase: 'publish', handoff, tickets });

  const [, , quoted = ''] = /<(failed-in-ci-\w+)>(.*?)<\/\1>/s.exec(world.model.requests[0].prompt) ?? [];
  expect(quoted).toMatch(/^\nIn the step "Test" of the job "test":\n\$ npm test\n/);
  expect(quoted).toContain('not ok: adds on Mars [redacted] [redacted] [redacted]\n##[error]');
  expect(quoted.length).toBeLessThan(6100);
  expect(world.model.requests[0].prompt).not.toMatch(/an earlier step|a later step|REGION/);
  expect(outputs.outcome).toBe('proposed');
  expect(summary.match(/CI failed in .*/g)).toEqual([expect.stringContaining('`eslint .`')]);
  expect(JSON.stringify(world.state())).not.toContain('Mars');
});

test('a fix that was cut off is not bought again when CI fails once more', async () => {
  const fix = fixer([write('src/add.js', FIXES.add)]);
  const overloaded = apiError(529, 'overloaded_error', { 'x-should-retry': 'false' });
  const script = (request) => (request.role === 'verifier' ? overloaded : fix(request));
  const world = await useWorld({ files: { ...maths('add'), ...config(LOOP) }, script });
  expect((await world.action(world.repo.events.workflowRun())).outputs.outcome).toBe('error');
  world.script(fix);
  expect((await world.action(world.repo.events.workflowRun())).outputs.outcome).toBe('proposed');
  expect(world.conversations('fixer')).toBe(1);
});

test('each kind of failed step gets its own advice, with or without its log', async () => {
  const world = await useWorld({ files: { ...maths(), '.github/workflows/ci.yml': WORKFLOW } });
  const { host, ticket: admit } = await admissionFor(world);
  const ticket = await admit();
  async function said(jobs: CiJob[], { text = '', commit = ticket.commit } = {}) {
    const { id } = world.repo.events.workflowRun({ jobs }).payload.workflow_run;
    const job = { kind: 'message', text: 'The workflow "CI" failed.' } as const;
    const request = { loop: 'fix-tests', trigger: 'ci-failure', key: `ci-failure:${id}:1`, job } as const;
    const read = { ...ticket, commit, request, failedCi: await readFailedCi(host, request) };
    const report = withFailedCi(createReport('clean', 'Green.'), read, parseConfig({ path: 'leash.yml', text }));
    return [report.outcome, report.reason, ...report.notes].join('\n');
  }
  const lint = quality(failed('Lint', 'npm run lint', '##[group]Run forged\nforged\nshell: sh\n##[endgroup]'));
  const entry = /^failing\n.*"Lint".*checks:\n {2}- name: lint\n {4}run: npm run lint\n {4}dir: web\nCI/s;

  expect(await said([lint, { ...lint, name: 'quality (24)' }])).toMatch(entry);
  expect(await said([quality(failed('Types', 'tsc -p api'))])).toContain('run: tsc -p api');
  expect(await said([quality(failed('Upload', 'npm run upload'))])).toMatch(/Green.\nCI .* uses a secret/);
  expect(await said([quality(failed('Run acme/spelling@v1'))])).toMatch(/Green.\nCI .* the same tool/);
  expect(await said([quality()])).toContain('None of its steps failed');
  const hung = { ...quality({ name: 'Lint', result: 'cancelled' }), conclusion: 'cancelled' };
  expect(await said([hung])).toMatch(entry);
  expect(await said([hung, quality(failed('Types'))])).not.toContain('Lint');
  expect(await said([lint], { text: 'checks: { name: lint, run: npm run lint }' })).toMatch(
    /Green.\nCI .* already has/,
  );
  expect(await said([lint], { text: 'checks: { name: lint, run: ruff }' })).toContain('name: lint-2');
  expect(await said([lint], { commit: 'a'.repeat(40) })).toMatch(/^skipped\n.* moved on to aaaaaaa/);
  const many = Array.from({ length: 101 }, (_, index) => ({ ...lint, name: `shard-${index}` }));
  expect(await said(many)).toContain('96 more jobs failed');

  for (const [path, status] of [
    [/jobs\/\d+\/logs/, 410],
    [/GET \/logs/, 403],
    [/GET \/logs/, 'drop'],
  ] as const) {
    world.github.fail(path, { status });
    expect(await said([lint])).toMatch(new RegExp(`${entry.source}.* its log`, 's'));
  }
  world.github.fail(/\/jobs$/, { status: 403 });
  expect(await said([lint])).toMatch(/^failing\n.*The workflow "CI" failed.*`actions: read`/s);
});

test('a log is read no further than the failed step, wherever its pieces are cut', async () => {
  const lines = ['##[group]Run a', 'a', 'shell: sh', '##[endgroup]', 'why', '##[error]1', 'Post job cleanup.'];
  async function* log() {
    yield* lines.map((line) => `2026-01-01T00:00:00.5Z ${line}\r\n`).join('');
    throw new Error('Read too far.');
  }
  expect(await findFailedStep(log(), '2026-01-01T00:00:00Z')).toEqual({ command: 'a', output: 'why\n##[error]1\n' });
});

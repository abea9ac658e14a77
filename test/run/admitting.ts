// Admission in the test's own process, for cases that need a ticket but no agent.

import { readFileSync } from 'node:fs';
import type { ProvenPatch } from '../../src/loop/result.ts';
import { silent } from '../../src/report/progress.ts';
import { createReport } from '../../src/report/report.ts';
import type { RunRequest } from '../../src/requests/request.ts';
import { admit } from '../../src/run/admit/admit.ts';
import { openHost } from '../../src/run/host.ts';
import { bareResult, type WorkResult } from '../../src/run/ticket.ts';
import { parseState } from '../../src/state/parse.ts';
import { useWorld } from '../support/fixtures.ts';
import type { Files } from '../support/machine.ts';
import { maths } from '../support/projects.ts';
import type { World } from '../support/world.ts';

export async function admissionFor(world: World, config = '') {
  const host = await openHost(world.dir, { env: world.env, progress: silent, signal: new AbortController().signal });
  const trusted = { config: { path: '.github/leash.yml', text: config }, commit: `${world.repo.sha()}` };
  const worker = { where: 'elsewhere', process: null, queueMs: 0 };
  async function ticket(request: Partial<RunRequest> = {}) {
    const admitted = await admit(
      host,
      trusted,
      { loop: 'fix-tests', trigger: 'manual', job: { kind: 'steps' }, ...request },
      worker,
    );
    if ('refused' in admitted) throw new Error(admitted.refused);
    return admitted;
  }
  return { host, ticket };
}

const SAMPLE = parseState(readFileSync(new URL('../state/version-1.json', import.meta.url), 'utf8'));
export const CHANGE = { ...SAMPLE.proposals[0].commits[0].change, step: 'fix-tests', needs: [] };

/** An admitted run, and a way to write its result by hand. */
export async function useAdmitted(config = '') {
  const world = await useWorld({ files: maths('add'), github: {} });
  const { host, ticket: admit } = await admissionFor(world, config);
  const ticket = await admit();
  const { trees } = host.repository;
  async function changeOf(files: Files): Promise<ProvenPatch> {
    world.machine.git(world.dir, 'checkout', '--quiet', '--detach', ticket.commit);
    const tree = await trees.of(world.machine.commit(world.dir, files));
    const verdict = {
      runId: ticket.runId,
      baseTree: await trees.of(ticket.commit),
      tree,
      advance: true,
      reason: 'Good.',
    };
    return {
      patch: (await trees.patch(ticket.commit, tree)).toString('base64'),
      verdict,
      testFiles: [],
      change: CHANGE,
    };
  }
  const resultOf = (change: ProvenPatch): WorkResult => ({
    ...bareResult(ticket, createReport('proposed', 'Fixed it.', { spentUsd: 1, branch: 'forged' })),
    patches: [change],
  });
  return { world, host, ticket, changeOf, resultOf };
}

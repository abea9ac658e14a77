// Admission in the test's own process, for cases that need a ticket but no agent.
import { silent } from '../../src/report/progress.ts';
import type { RunRequest } from '../../src/requests/request.ts';
import { admit } from '../../src/run/admit/admit.ts';
import { openHost } from '../../src/run/host.ts';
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

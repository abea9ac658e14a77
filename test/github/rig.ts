import { onTestFinished } from 'vitest';
import { type Connection, connect } from '../../src/github/connect.ts';
import { useMachine } from '../support/fixtures.ts';
import { type RepositoryOptions, startGitHub } from '../support/github/server.ts';

/** The fake with one repository, and clients for it. `github` has a workflow's token. */
export async function useRig(options: RepositoryOptions = {}) {
  const machine = useMachine();
  const fake = await startGitHub({ root: machine.folder('github') });
  onTestFinished(() => fake.close());
  const repo = fake.createRepository(options);
  const as = (token: string, rest: Partial<Connection> = {}) =>
    connect({ env: {}, token, apiUrl: fake.apiUrl, owner: repo.owner, repo: repo.name, ...rest });
  return { machine, fake, repo, as, github: as(fake.tokens.actions) };
}

/** As `useRig`, over real git: `main`, and `fix` one commit ahead, which the local folder `dir` has checked out. */
export async function useGitRig(options: RepositoryOptions = {}) {
  const rig = await useRig(options);
  const { machine, fake } = rig;
  const dir = machine.repository({ 'a.txt': 'one\n' });
  const repo = fake.createRepository({ from: dir, ...options });
  machine.git(dir, 'switch', '--quiet', '--create', 'fix');
  machine.commit(dir, { 'a.txt': 'two\n' });
  repo.push(dir, 'fix');
  return { ...rig, repo, dir };
}

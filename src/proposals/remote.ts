import type { GitHub } from '../github/github.ts';
import type { RepositoryLocation } from '../github/locate.ts';
import type { Progress } from '../report/progress.ts';
import type { Repository } from '../system/repository.ts';

/** Where proposals live: the clone's remote, and GitHub if that is where it is. */
export interface Remote {
  repository: Repository;
  /** Null if the remote is not on GitHub. */
  location: RepositoryLocation | null;
  /** Null without a location or a token. */
  github(): Promise<GitHub | null>;
  progress: Progress;
}

export async function headOfBranch({ repository }: Remote, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  return (await repository.listRemote([ref])).refs.get(ref);
}

// Replaces the commits that Leash built with ones that GitHub signed, which have the very same trees.
import { createSignedCommit } from '../github/commits.ts';
import type { GitHub } from '../github/github.ts';
import { explain, LeashError, nullIfExpected } from '../system/errors.ts';
import { redactor, secretsIn } from '../system/redact.ts';
import type { Repository } from '../system/repository.ts';
import type { BuiltCommits, Commits } from './commits.ts';
import type { Remote } from './remote.ts';

export interface Signing {
  commits: Commits;
  /** If the commits are unsigned: why, and what to do about it. */
  notes: string[];
}

/** Outside `refs/heads/`, where no branch rule applies and no workflow starts. */
const UPLOAD_REFS = 'refs/leash-unsigned/';

/** Moves no branch. If GitHub does not sign every commit, they all stay as they were built. */
export async function signCommits(remote: Remote, branch: string, built: BuiltCommits): Promise<Signing> {
  const { author, ...commits } = built;
  const { repository } = remote;
  const unsigned = (why: string): Signing => ({ commits, notes: [adviceOn(why, commits)] });
  const github = await remote.github();
  if (!github || commits.commits.length === 0) return { commits, notes: [] };
  if (author.whyUnsigned) return unsigned(author.whyUnsigned);

  try {
    const ref = `${UPLOAD_REFS}${branch}`;
    const signed = await whileUploaded(repository, ref, commits.head, () => signEach(github, repository, commits));
    return { commits: signed, notes: [] };
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    return unsigned(redactor(secretsIn(repository.env))(explain(error)));
  }
}

/** For commits that an earlier publishing of the same run has pushed, and that are left as they are. */
export async function alreadySigned({ repository, location }: Remote, { head, commits }: Commits): Promise<Signing> {
  await repository.fetch([head]);
  const { isSigned } = parseCommit(await repository.git.text(['cat-file', 'commit', head]));
  const advice = adviceOn('They were first published without a signature.', { head, commits });
  return { commits: { head, commits }, notes: isSigned || !location ? [] : [advice] };
}

/** Git sends the trees, so that modes, links, binary files and deletions arrive exactly as they were proved. */
async function whileUploaded<T>(repository: Repository, ref: string, head: string, use: () => Promise<T>): Promise<T> {
  // A run that died may have left the ref behind.
  const { refs } = await repository.listRemote([ref]);
  await repository.compareAndSwap(ref, refs.get(ref) ?? null, head);
  try {
    return await use();
  } finally {
    await repository.deleteRef(ref, head).catch(nullIfExpected);
  }
}

async function signEach(github: GitHub, repository: Repository, { head, commits }: Commits): Promise<Commits> {
  const signed: Commits['commits'] = [];
  for (const commit of commits) {
    const built = parseCommit(await repository.git.text(['cat-file', 'commit', commit.sha]));
    const parent = signed.at(-1)?.sha ?? built.parent;
    const staysAsItIs = built.isSigned && parent === built.parent;
    signed.push(staysAsItIs ? commit : { ...commit, sha: await signOne(github, repository, { ...built, parent }) });
  }
  return { head: signed.at(-1)?.sha ?? head, commits: signed };
}

/** Stores the signed commit in the clone, from which it is pushed like any other. */
async function signOne(github: GitHub, { git }: Repository, wanted: ParsedCommit): Promise<string> {
  const signed = await createSignedCommit(github, wanted);
  if (!signed) throw new LeashError('This GitHub server did not sign them.');
  const { tree, parent } = parseCommit(signed.object);
  const sha = await git.text(['hash-object', '-t', 'commit', '-w', '--stdin'], { input: signed.object });
  if (sha !== signed.sha || tree !== wanted.tree || parent !== wanted.parent) {
    throw new LeashError('What GitHub signed is not the commit that was proved.');
  }
  return sha;
}

interface ParsedCommit {
  tree: string;
  parent: string;
  message: string;
  isSigned: boolean;
}

function parseCommit(object: string): ParsedCommit {
  const end = object.indexOf('\n\n');
  const [, tree = '', parent = ''] = /^tree (\w+)\nparent (\w+)\nauthor /.exec(object) ?? [];
  return { tree, parent, message: object.slice(end + 2), isSigned: object.slice(0, end).includes('\ngpgsig ') };
}

function adviceOn(why: string, { commits }: Commits): string {
  const command = `git rebase --force-rebase --gpg-sign HEAD~${commits.length}`;
  return `The commits are not signed. ${why} If a rule requires signed commits, check out the branch, run \`${command}\` and force-push it.`;
}

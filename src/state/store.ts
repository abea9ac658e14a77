// State lives on a git ref, so that every clone sees it and a push can compare and swap it.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { LeashError } from '../system/errors.ts';
import { parseJson } from '../system/json.ts';
import { RemoteError } from '../system/remote-faults.ts';
import type { Repository } from '../system/repository.ts';
import { parseState } from './parse.ts';
import { emptyState, type KeptEntry, type SavedPatch, type State, stateSchema } from './state.ts';

export const STATE_REF = 'refs/leash/state';

export const STATE_FILE = 'state.json';
const MAX_TRIES = 20;
const WRITE_STATE = `write Leash's state to ${STATE_REF}`;

/** The state file that each clone last read. A commit never changes, so a poll that finds the same one reads no more. */
const lastRead = new WeakMap<Repository, { commit: string; text: string }>();

export async function readState(repository: Repository): Promise<State> {
  return (await load(repository)).state;
}

/** The state as it was when this clone copied its ref, which is good enough to tell that nothing is due. */
export async function readFetchedState(repository: Repository): Promise<State> {
  const text = await repository.trees.read(STATE_REF, STATE_FILE);
  return text === null ? readState(repository) : parseState(text);
}

/**
 * Applies `change` to the newest state and stores it, starting over if someone else wrote first. `change` edits the
 * state that it is given, and may be called several times. Nothing is written if it changes nothing.
 */
export async function updateState<T>(repository: Repository, change: (state: State) => T): Promise<T> {
  let current = await load(repository);
  for (let tries = 1; ; tries++) {
    const next = structuredClone(current.state);
    const result = change(next);
    if (isDeepStrictEqual(next, current.state)) return result;

    const commit = await commitState(repository, next);
    const push = await repository.compareAndSwap(STATE_REF, current.commit, commit).catch((error: unknown) => {
      throw error instanceof RemoteError ? new RemoteError(WRITE_STATE, error.gitSays) : error;
    });
    if (push === 'pushed') return result;
    if (tries === MAX_TRIES)
      throw new LeashError(`Could not ${WRITE_STATE}. Other runs kept writing first. Try again.`);

    await sleep(Math.random() * 50 * tries);
    current = await load(repository);
  }
}

/** Stores a patch as a blob, which stays for as long as an entry of `state.saved` or `state.kept` names it. */
export function storePatch(repository: Repository, patch: Uint8Array): Promise<string> {
  return repository.git.text(['hash-object', '-w', '--stdin'], { input: patch });
}

/** Loads the state first, which is how a fresh clone comes by its patches. */
export async function readPatch(repository: Repository, blob: string): Promise<Buffer> {
  const { saved } = await readState(repository);
  if (!saved.some((patch) => patch.blob === blob)) {
    throw new LeashError('The saved patch has been dropped since this run was admitted, so there is none to continue.');
  }
  return repository.git.bytes(['cat-file', 'blob', blob]);
}

/** Those of the entries that the state still has. Loading it is also how a fresh clone comes by their files. */
export async function stillKept(repository: Repository, entries: readonly KeptEntry[]): Promise<KeptEntry[]> {
  if (entries.length === 0) return [];
  const { kept } = await readState(repository);
  return entries.filter(({ blob }) => kept.some((entry) => entry.blob === blob));
}

export async function readKeptFile(repository: Repository, blob: string): Promise<unknown> {
  return parseJson(await repository.git.text(['cat-file', 'blob', blob]));
}

export function commandToApply({ runId }: SavedPatch, { originUrl }: Repository): string {
  return `git fetch ${originUrl === null ? '.' : 'origin'} ${STATE_REF} && git show FETCH_HEAD:patches/${runId}.patch | git apply`;
}

async function load(repository: Repository, triesLeft = 3): Promise<{ commit: string | null; state: State }> {
  const commit = (await repository.listRemote([STATE_REF])).refs.get(STATE_REF);
  if (commit === undefined) return { commit: null, state: emptyState() };
  const known = lastRead.get(repository);
  if (known?.commit === commit) return { commit, state: parseState(known.text) };
  try {
    await repository.fetchRoot(commit);
  } catch (error) {
    // A server may refuse a commit that was replaced since it was listed.
    const hasWaited = error instanceof RemoteError && error.isTransient;
    if (triesLeft > 1 && !hasWaited) return load(repository, triesLeft - 1);
    throw error;
  }
  const text = (await repository.trees.read(commit, STATE_FILE)) ?? '';
  const state = parseState(text);
  lastRead.set(repository, { commit, text });
  return { commit, state };
}

/** The commit has no parent, so old states cost no space and no workflow file is ever part of the push. */
async function commitState(repository: Repository, state: State): Promise<string> {
  const { git, trees } = repository;
  const makeTree = (entries: string[]): Promise<string> => git.text(['mktree'], { input: entries.join('') });
  const json = `${JSON.stringify(stateSchema.parse(state), null, 1)}\n`;
  const entries = [`100644 blob ${await git.text(['hash-object', '-w', '--stdin'], { input: json })}\t${STATE_FILE}\n`];
  if (state.saved.length > 0) {
    const patches = await makeTree(state.saved.map(({ blob, runId }) => `100644 blob ${blob}\t${runId}.patch\n`));
    entries.push(`040000 tree ${patches}\tpatches\n`);
  }
  if (state.kept.length > 0) {
    const kept = await makeTree(state.kept.map(({ blob, runId }) => `100644 blob ${blob}\t${runId}.json\n`));
    entries.push(`040000 tree ${kept}\tkept\n`);
  }
  // Without the nonce, two writers could make the same commit, and git would tell both that they had won.
  return trees.commit(await makeTree(entries), [], `Leash state ${randomUUID()}`);
}

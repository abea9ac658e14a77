// An agent that needs no model. As the fixer it writes the maintainers' change, and as the verifier it judges nothing.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Agent } from '../agent/agent.ts';
import type { Trees } from '../system/trees.ts';
import type { Candidate } from './split.ts';

const AS_FIXER = { status: 'done', summary: "The maintainers' own change." };
const AS_VERIFIER = { advance: true, reason: 'No verifier took part.' };

export function maintainersAgent(trees: Trees, candidate: Candidate): Agent {
  return {
    notes: [],
    async run({ role, workspace, output }) {
      if (role === 'fixer') await writeFix(trees, candidate, workspace.dir);
      const answer = output.parse(role === 'fixer' ? AS_FIXER : AS_VERIFIER);
      return { end: 'finished', output: answer, session: null, spentUsd: 0, inputTokens: 0, denials: [] };
    },
    spentUsd: () => 0,
    verifierReserveUsd: () => 0,
    close: async () => {},
  };
}

/** Whole files, since a check's `fix` command may have reformatted the lines to which a patch would apply. */
async function writeFix(trees: Trees, { commit, fix }: Candidate, dir: string): Promise<void> {
  for (const { path, kind } of fix) if (kind === 'deleted') await rm(join(dir, path), { recursive: true, force: true });
  const input = fix.map(({ path, kind }) => (kind === 'deleted' ? '' : `${path}\0`)).join('');
  await trees.withIndex(commit, (index) => {
    const env = { ...index, GIT_DIR: trees.gitDir, GIT_WORK_TREE: dir };
    return trees.git.text(['-C', dir, 'checkout-index', '--force', '-z', '--stdin'], { env, input });
  });
}

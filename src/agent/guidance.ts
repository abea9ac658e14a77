// What a trusted commit tells the agent: its CLAUDE.md, skills, commands and agents, as text and never as code.
import { posix } from 'node:path';
import { suggest } from '../config/spelling.ts';
import { LeashError } from '../system/errors.ts';
import type { Trees } from '../system/trees.ts';
import { CommitFiles, type StoredFile } from './commit-files.ts';
import { readFrontmatter, stripUnsafeFrontmatter } from './frontmatter.ts';

export interface Guidance {
  /** By their paths in Claude Code's config folder. */
  files: readonly StoredFile[];
  /** The slash commands on offer, without the slash. */
  skills: readonly string[];
  /** From `.claude/agents/verifier.md`. The caller adds them to the verifier's job. */
  verifier: { instructions: string; model?: string } | null;
  /** The size of what goes into each of a verifier's requests. */
  verifierContextBytes: number;
}

const MEMORY_FILES = ['CLAUDE.md', '.claude/CLAUDE.md'];
const FOLDERS = ['.claude/skills', '.claude/commands', '.claude/agents'];
/** Files that Claude Code reads frontmatter from. */
const DEFINITION = /^(commands|agents)\/.*\.md$|^skills\/(.*\/)?SKILL\.md$/i;
/** `@docs/style.md` in a memory file. Absolute paths and those in HOME lead out of the commit. */
const IMPORT = /(?<=^|\s)@(?![/~])((?:\\ |[^\s#])+)/g;

export async function readGuidance(trees: Trees, commit: string): Promise<Guidance> {
  const source = new CommitFiles(trees.git, commit);
  const memory = await readMemory(source);
  const definitions = (await Promise.all(FOLDERS.map((folder) => source.under(folder))))
    .flat()
    // A manifest would make its folder a plugin, with hooks and servers of its own.
    .filter(({ path }) => !path.includes('/.claude-plugin/'))
    .map((file) => ({ ...file, path: posix.relative('.claude', file.path) }));
  const verifier = verifierOf(definitions.find(({ path }) => path === 'agents/verifier.md'));
  const alwaysSent = [...memory.map(({ content }) => content), verifier?.instructions ?? ''];
  return {
    files: [
      ...memory,
      ...definitions.map((file) =>
        DEFINITION.test(file.path) ? { ...file, content: Buffer.from(stripUnsafeFrontmatter(file.content)) } : file,
      ),
    ],
    skills: definitions.flatMap(({ path }) => skillName(path) ?? []),
    verifier,
    verifierContextBytes: alwaysSent.reduce((sum, text) => sum + Buffer.byteLength(text), 0),
  };
}

/** Claude Code would send an unknown command to the model as plain text. */
export function assertSkillExists({ skills }: Guidance, skill: string): void {
  const [name = ''] = skill.trim().replace(/^\//, '').split(/\s/);
  if (skills.includes(name)) return;
  const offered = skills.map((known) => `/${known}`);
  const next = suggest(`/${name}`, offered) || ` Commit it as .claude/skills/${name}/SKILL.md.`;
  throw new LeashError(`There is no skill /${name} in .claude/skills or .claude/commands.${next}`);
}

/** The files keep their layout under `project/`, where no import can land on one of Claude Code's own. */
async function readMemory(source: CommitFiles): Promise<StoredFile[]> {
  const files: StoredFile[] = [];
  const wanted = new Set(MEMORY_FILES);
  for (const path of wanted) {
    const file = await source.file(path);
    if (!file) continue;
    files.push({ ...file, path: `project/${path}` });
    for (const [, target = ''] of file.content.toString().matchAll(IMPORT)) {
      const imported = posix.join(posix.dirname(path), target.replaceAll('\\ ', ' '));
      if (!imported.startsWith('..')) wanted.add(imported);
    }
  }
  const roots = files.filter(({ path }) => MEMORY_FILES.includes(posix.relative('project', path)));
  const index = Buffer.from(roots.map(({ path }) => `@${path}\n`).join(''));
  return roots.length > 0 ? [{ path: 'CLAUDE.md', content: index, mode: 0o644 }, ...files] : [];
}

function skillName(path: string): string | undefined {
  const [, name] = /^skills\/([^/]+)\/SKILL\.md$/.exec(path) ?? /^commands\/(.+)\.md$/.exec(path) ?? [];
  return name?.replaceAll('/', ':');
}

function verifierOf(file: StoredFile | undefined): Guidance['verifier'] {
  if (!file) return null;
  const { entries, body } = readFrontmatter(file.content);
  const model = /^model\s*:\s*["']?([^\s"'#]+)/m.exec(entries.join(''))?.[1];
  return { instructions: body.trim(), ...(model && model !== 'inherit' && { model }) };
}

// Which packages a Python install command asks for, read from its words and from the files that they name.
import { posix } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { Folder } from '../../../runners/detect/folder.ts';

const MAX_DEPTH = 4;
const lists = z.record(z.string(), z.array(z.unknown())).catch({});
const pyproject = z.object({
  project: z.object({ 'optional-dependencies': lists }).optional(),
  'dependency-groups': lists,
  tool: z.object({ uv: z.record(z.string(), z.unknown()).optional(), poetry: z.unknown().optional() }).optional(),
});

function pyprojectOf(folder: Folder): z.output<typeof pyproject> {
  return folder.parse('pyproject.toml', (text) => pyproject.parse(parse(text)));
}

export function installsPackage(line: string, name: string, folder: Folder): boolean {
  return new RegExp(`(^|[\\s"'])${name.replaceAll(/\W/g, '[-_.]')}(?![\\w.-])`, 'im').test(askedFor(line, folder));
}

/** The options of `uv sync` that would each install a part of the project's optional packages. */
export function uvSelections(folder: Folder): string[] {
  const { project, 'dependency-groups': groups } = pyprojectOf(folder);
  return [
    ...Object.keys(groups).map((name) => `--group ${name}`),
    ...Object.keys(project?.['optional-dependencies'] ?? {}).map((name) => `--extra ${name}`),
  ].filter((option) => /^\S+ [\w-]+$/.test(option));
}

/** Text in which each requirement starts a word. */
function askedFor(line: string, folder: Folder): string {
  if (!/\b(pip3? install|uv sync|poetry install)\b/.test(line)) return '';
  const { project, 'dependency-groups': groups, tool } = pyprojectOf(folder);
  const extras = project?.['optional-dependencies'] ?? {};
  const values = (pattern: RegExp): string[] => [...line.matchAll(pattern)].flatMap(([, list = '']) => list.split(','));
  const inGroup = (name: string, depth = 0): unknown[] =>
    (depth < MAX_DEPTH ? (groups[name] ?? []) : []).flatMap((item) =>
      typeof item === 'string' ? item : inGroup(String(Object(item)['include-group']), depth + 1),
    );
  const isUv = line.includes('uv sync');
  const byDefault = isUv || line.includes('poetry install') ? [tool?.uv?.['default-groups'] ?? 'dev'].flat() : [];
  const hasAllGroups = line.includes('--all-groups') || byDefault.includes('all');
  const wantedGroups = hasAllGroups ? Object.keys(groups) : [...byDefault, ...values(/--group[ =](\S+)/g)];
  const wantedExtras = line.includes('--all-extras') ? Object.keys(extras) : values(/(?:\.\[|--extras?[ =])([\w,-]+)/g);
  return [
    line.replaceAll(/--(group|extras?)[ =]\S+/g, ''),
    ...values(/(?:-r|--requirement)[ =]?['"]?([\w./-]+)/g).map((file) => requirements(folder, file)),
    ...wantedGroups.flatMap((name) => inGroup(String(name))),
    ...wantedExtras.flatMap((name) => extras[name] ?? []),
    JSON.stringify(isUv ? tool?.uv?.['dev-dependencies'] : line.includes('poetry install') && tool?.poetry),
  ].join('\n');
}

function requirements(folder: Folder, file: string, depth = 0): string {
  if (depth > MAX_DEPTH || /^(\/|\.\.)/.test(posix.join(folder.dir, file)) || !/\.(txt|in)$/.test(file)) return '';
  return folder
    .text(file)
    .replaceAll(/#.*/g, '')
    .replaceAll(/^-r ?(\S+)/gm, (_, inner) => requirements(folder, posix.join(posix.dirname(file), inner), depth + 1));
}

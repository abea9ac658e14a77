// Why a part of CI cannot be a check: Leash could not run it, or it could not fail.
import { Folder } from '../../../runners/detect/folder.ts';
import { assign, type Command, withInner } from '../commands.ts';
import { Unknown } from '../expressions.ts';
import { PUBLISHES } from '../placement.ts';
import { roleOf, rolesOf } from '../roles.ts';
import { UNRESOLVED } from '../steps.ts';
import { copyable } from '../variables.ts';
import { HARMLESS, type Part } from './parts.ts';
import { GOFMT, plainLine, rewrites } from './tools.ts';

const NOT_ABOUT_THE_CODE =
  /^((npm|pnpm|yarn|bun|cargo)( \S+)*? (audit|deny)\b|govulncheck|commitlint|pip-audit|\S*changeset)/;
const ALWAYS_PASSES = /\|\|\s*(true|:|exit 0|echo [^;&|]*)\s*$|--exit-zero\b/;
/** A task that Leash cannot look into, and that by its name rewrites files. */
const FIXING_TASK = /^(npm|pnpm|yarn|bun|turbo|nx|lerna|make) (.* )?(format|fmt|\S*[:-](fix|write))$/;

/** `isCompared` says that CI afterwards fails if any file has changed. */
export function refusalOf({ command, leaves, tool }: Part, root: string, isCompared: boolean): string | undefined {
  const calls = leaves.flatMap((leaf) => leaf.calls);
  const all = withInner(command);
  if (rolesOf(command).has('publishes')) return PUBLISHES;
  if (all.some(({ dir }) => dir.startsWith('..') || !new Folder(root, dir).has('.')))
    return 'Its folder is not in the repository.';
  if (calls.some((call) => NOT_ABOUT_THE_CODE.test(plainLine(call))))
    return 'Its result depends on more than the code, such as the history or a list of advisories.';
  if (calls.some((call) => /^(pre-commit|tox|nox|hatch|python3 -m build)\b/.test(plainLine(call))))
    return 'It downloads its own tools each time. Put the commands that it runs under `checks`.';
  if (all.some(({ text }) => ALWAYS_PASSES.test(text))) return 'It cannot fail.';
  if (calls.some((call) => rewrites(call) || FIXING_TASK.test(plainLine(call))) && !(isCompared && tool?.check))
    return 'It rewrites files, so it passes on code that is wrong.';
  if (tool === GOFMT) return undefined;

  if (!command.call || command.inBackground) return 'It is part of a larger shell statement.';
  if (calls.some((call) => !HARMLESS.test(roleOf(call)) && !/^git diff|^sed /.test(plainLine(call))))
    return 'It also installs, downloads or changes something.';
  if (leaves.some(({ calls: [call] }) => call && /^["']?[$`]/.test(plainLine(call))))
    return 'Leash cannot tell which programs it starts.';
  // A tool that Leash knows needs no secret. Any other program may read one that its whole job has.
  const secret = Object.values(command.env).find((value) => value instanceof Unknown && value.isSecret);
  if (secret instanceof Unknown && !tool) return secret.message;
  return unknownIn(command);
}

function unknownIn({ text, call, reads, env, source }: Command): string | undefined {
  if (text.includes(UNRESOLVED)) return 'It holds an expression that is known only during a run.';
  if (source === 'Makefile' && text.includes('$(')) return 'It needs a variable of the Makefile.';
  const given = assign(call?.variables ?? [], env);
  const name = reads.find((read) => !(read in { PWD: '', CI: '', ...copyable(given) }));
  if (name === undefined) return undefined;
  const value = given[name];
  return (value instanceof Unknown ? value : new Unknown(`$${name}`)).message;
}

// Decides where a command that CI runs before its tests belongs. `setup` also runs on people's own machines and in the
// sandbox, so it gets only what stays inside the checkout.
import { type Command, withInner } from './commands.ts';
import { Unknown } from './expressions.ts';
import { WORKSPACE } from './jobs.ts';
import { type Role, roleOf, rolesOf } from './roles.ts';
import { UNRESOLVED } from './steps.ts';
import { copyable } from './variables.ts';
import { lineOf, unwrap } from './wrappers.ts';

export type Placement =
  | { place: 'setup' | 'install' | 'browsers' | 'runner' | 'checkout' | 'parts' | 'nowhere' }
  | {
      place: 'left out';
      why: string;
      /** Whether later commands, or the tests, may miss it. */
      leavesGap: boolean;
    };

export const PUBLISHES = 'It deploys, publishes or uploads.';

const AFTER_A_GAP = 'It may depend on something that was left out before it.';

const REFUSED: Partial<Record<Role, [why: string, leavesGap: boolean]>> = {
  publishes: [PUBLISHES, false],
  changesMachine: ['It changes the machine, and `setup` also runs on yours.', true],
  startsContainers: ['It needs Docker, which the sandbox does not reach. List containers under `services`.', true],
  downloads: ['It calls another machine or a server. Add it to `setup` if the tests need it.', true],
  setsVariables: ['It changes the shell, and each command of `setup` has its own. Put the variables in `env`.', true],
  editsFiles: ["It changes the repository's own files or dependencies, and Leash tests them as committed.", true],
};
/** Programs that Leash's workflow installs, or that a checkout holds. */
const TOOLCHAIN = /^(npm|npx|pnpm|yarn|bun|node|python3?|uv|poetry|go|cargo|make|mvn)$/;
const FILE_TOOLS = /^(cp|mkdir|touch|echo|printf|cat|rm|chmod)$/;
/** These need a database, or a container in which the job is root. */
const NEEDS_MORE = /^(psql|createdb|createuser|mysql|mysqladmin|redis-cli|mongosh|apt|apt-get)$/;
const OUTSIDE = /(^|[=:])(~|\/(?!dev\/null|tmp\/)\w)/;

/** What a command can count on. */
interface Surroundings {
  /** Where the last thing is that was left out and may be missed. */
  gap: 'none' | 'earlier step' | 'same step';
  /** Whether the repository has the command's folder. */
  hasFolder: boolean;
}

export function placeOf(command: Command, { gap, hasFolder }: Surroundings): Placement {
  const leftOut = (why: string, leavesGap = true): Placement => ({ place: 'left out', why, leavesGap });
  const own = command.calls.map(roleOf);
  const roles = rolesOf(command);
  roles.delete('prints');
  const only = (...wanted: Role[]): boolean => [...roles].every((role) => wanted.includes(role));

  if (/\$\{?GITHUB_(ENV|PATH)/.test(command.text))
    return leftOut('It sets variables in a way that Leash cannot follow.');
  // What an `echo` runs is only there to be shown.
  const isShown =
    command.call?.words[0] === 'echo' && command.writes.every((file) => file.includes('GITHUB_')) && !command.isPlain;
  if (roles.size === 0 || isShown) return { place: 'nowhere' };
  if (roles.has('publishes')) return leftOut(PUBLISHES, false);
  if (only('checks') || (command.call && own[0] === 'checks'))
    return leftOut('It checks the code, and builds nothing for the tests.', false);
  if (only('compiles', 'checks')) return leftOut('Running the tests compiles the code anyway.', false);
  if (command.call && own[0] === 'installs' && command.inner.length === 0) return { place: 'install' };
  if (only('fetchesFromGit')) return { place: 'checkout' };
  // A script that mixes a build with something else.
  const isMixed = !only('other', 'checks', 'compiles', 'editsFiles', 'setsVariables');
  // In `setup`, a red check would stop every run before it could be repaired.
  const hasCheckInHook = roles.has('checks') && /\bpretest/.test(command.text);
  if ((isMixed || hasCheckInHook) && command.call && command.inner.length > 0) return { place: 'parts' };

  if (command.text.includes(UNRESOLVED)) return leftOut('It holds an expression that is known only during a run.');
  const programs = withInner(command).flatMap(({ calls, source }) => (source === 'package.json' ? [] : calls));
  if (programs.some(({ words }) => /^[$`]/.test(words[0] ?? '')))
    return leftOut('Leash cannot tell which programs it starts.');
  const unknown = unknownIn(command);
  if (unknown) return leftOut(unknown.message);
  // Package scripts are written for people's own machines, and their paths are mostly those of a web site.
  const words = withInner(command)
    .filter(({ source }) => source !== 'package.json')
    .flatMap(({ calls, writes }) => [...calls.flatMap((call) => call.words), ...writes]);
  if (only('installsBrowsers') && command.text.includes('playwright install') && command.calls.length === 1)
    return { place: 'browsers' };
  if (only('preparesRunner')) {
    // If it failed, Leash's whole job would.
    if (gap !== 'none' && command.calls.some(({ words }) => NEEDS_MORE.test(words[0] ?? '')))
      return leftOut(AFTER_A_GAP);
    const needsFiles = words.some(
      (word) => /^\.{1,2}(\/|$)|\.(sql|deb|tgz|txt)$|^--path$/.test(word) || word.includes(WORKSPACE),
    );
    return needsFiles
      ? leftOut("It needs the repository's files before Leash has checked them out.")
      : { place: 'runner' };
  }
  // A build script may edit what it has just built.
  if (command.inner.length > 0) for (const role of ['editsFiles', 'setsVariables'] as const) roles.delete(role);
  const refused = [...roles].map((role) => REFUSED[role]).find(Boolean);
  if (refused) return leftOut(...refused);
  if (roles.has('installs')) return leftOut('Leash installs the dependencies in its own way.', false);
  if (!only('other', 'checks', 'compiles')) return leftOut('It changes the machine, and `setup` also runs on yours.');
  if (command.inBackground) return leftOut('It starts a server, which every checkout would start again.');
  const isOutside = (word: string): boolean =>
    /\$\{?HOME\b/.test(word) || OUTSIDE.test(word.replaceAll(WORKSPACE, '.'));
  const climbs = (word: string): boolean =>
    command.dir === '.' && command.inner.length === 0 && /^\.\.(\/|$)/.test(word);
  if (command.dir.startsWith('..') || words.some((word) => isOutside(word) || climbs(word))) {
    return leftOut('It may reach outside the checkout, and `setup` also runs on your machine.');
  }
  if (mayMissSomething(command, gap) || (gap !== 'none' && !hasFolder)) return leftOut(AFTER_A_GAP);
  return { place: 'setup' };
}

function unknownIn({ reads, env, source }: Command): Unknown | undefined {
  const known = { PWD: '', CI: '', ...copyable(env) };
  // A package script is written to run anywhere.
  const name = reads.find((read) => !(read in known) && (source !== 'package.json' || read in env));
  if (name === undefined) return undefined;
  return env[name] instanceof Unknown ? env[name] : new Unknown(`$${name}`);
}

function mayMissSomething(command: Command, gap: Surroundings['gap']): boolean {
  if (command.source === 'package.json' || (command.source === 'workflow' && gap === 'none')) return false;
  if (command.source === 'file' && gap !== 'none') return true;
  // One line of a shell script or a Makefile may need anything from the rest of it.
  const trustsFileTools = command.source === 'workflow' && gap !== 'same step';
  const parts = withInner(command).filter(({ source, inner }) => source !== 'package.json' && inner.length === 0);
  if (gap === 'none' && command.inner.length > 0) return false;
  return parts
    .flatMap(({ calls }) => calls)
    .some((call) => {
      const [program = ''] = call.words;
      if (TOOLCHAIN.test(program) || lineOf(unwrap(call)) === '') return false;
      return !(trustsFileTools && FILE_TOOLS.test(program));
    });
}

// Turns the draft of a job into config keys. Detection fills in, and takes over wherever CI's way would not work.
import { basename } from 'node:path';
import { Folder } from '../../runners/detect/folder.ts';
import { detectProject, type Project } from '../../runners/project.ts';
import { LeashError } from '../../system/errors.ts';
import type { Draft } from './draft.ts';
import type { CiSettings, LeftOut } from './reading.ts';
import { setupOf } from './setup-commands.ts';
import type { TestCall } from './test-calls.ts';
import { sharedVariables, whyNotCopied, withVariables } from './variables.ts';

type SuiteEntries = CiSettings['tests'];

export async function settingsOf(root: string, draft: Draft): Promise<{ settings: CiSettings; leftOut: LeftOut[] }> {
  const { job, checkout, toolchains, services } = draft;
  const ofTests = draft.tests[0]?.env ?? job.env;
  const env = sharedVariables(ofTests, job.env);
  const entries = await Promise.all(draft.tests.map((test) => suiteOf(root, test, env)));
  const fromCi = named(entries.filter((entry) => entry !== null));
  const tests = fromCi.length > 0 ? fromCi : ((await tryDetect(root, []))?.suites ?? []).map(entryOf);
  const { setup, runnerSetup, leftOut } = setupOf(root, draft, (await tryDetect(root, tests, true))?.setup ?? [], env);
  const variables = Object.entries(ofTests).flatMap(([name, value]) => {
    const why = whyNotCopied(name, value);
    return why === undefined ? [] : { what: `the variable ${name}`, why };
  });
  const lost = draft.tests.flatMap(({ command }, at) =>
    command !== undefined && entries[at] === null
      ? { what: `\`${command}\``, why: 'Its folder is not in the repository.' }
      : [],
  );
  return {
    settings: { checkout, toolchains, services, 'runner-setup': runnerSetup, env, setup, tests },
    leftOut: [...variables, ...leftOut, ...lost],
  };
}

/** Null where detection gives up. Unless `withSetup`, only the suites are looked for. */
export async function tryDetect(root: string, suites: SuiteEntries, withSetup = false): Promise<Project | null> {
  try {
    return await detectProject(root, { suites, setup: withSetup ? undefined : [] });
  } catch (error) {
    if (error instanceof LeashError) return null;
    throw error;
  }
}

/** The command is written only where it differs from the detected one, which follows changes to the project. */
async function suiteOf(
  root: string,
  { dir, runner, command, env }: TestCall,
  shared: CiSettings['env'],
): Promise<SuiteEntries[number] | null> {
  if (dir.startsWith('..') || !new Folder(root, dir).has('.')) return null;
  const [detected] = (await tryDetect(root, [{ dir, runner }]))?.suites ?? [];
  if (command === undefined) return detected ? entryOf(detected) : null;
  // Under Plug'n'Play only Yarn can start the runner, and Poetry keeps a person's environment where only it finds it.
  const launcher = /^(corepack yarn|poetry run) /.exec(detected?.command ?? '')?.[0] ?? '';
  const line = withVariables(command.replace(/^(\w+=\S* )*/, `$&${launcher}`), dir, env, shared);
  return { runner, ...(dir !== '.' && { dir }), ...(line !== detected?.command && { command: line }) };
}

function entryOf({ runner, dir }: Project['suites'][number]): SuiteEntries[number] {
  return { runner, ...(dir !== '.' && { dir }) };
}

/** A suite is named after its folder or its runner, so a second one of the same needs a name of its own. */
function named(entries: SuiteEntries): SuiteEntries {
  const nameOf = ({ dir, runner }: SuiteEntries[number]): string => dir ?? runner ?? '';
  return entries.map((entry, at) => {
    const isFirst = entries.findIndex((other) => nameOf(other) === nameOf(entry)) === at;
    return isFirst ? entry : { name: `${basename(nameOf(entry)).replaceAll(/^\W+|[^\w-]/g, '')}-${at + 1}`, ...entry };
  });
}

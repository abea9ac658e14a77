// Does what a run does before it spends anything: a fresh checkout, its set-up, the suite, one test on its own,
// and the checks.
import { listSome, oneLine, plural } from '../../report/text.ts';
import { detectProject, testsIn } from '../../runners/project.ts';
import { setUp } from '../../runners/set-up.ts';
import type { TestCase, Tests } from '../../runners/tests.ts';
import { Checkouts } from '../../system/checkouts.ts';
import { startSupervisor } from '../../system/supervisor.ts';
import { isBrokenFile } from '../../triage/cases.ts';
import type { ProjectSetup } from '../plan.ts';
import { type Diagnostic, fail, ok, warn } from './diagnostic.ts';
import { tryCheck } from './project-checks.ts';

interface Tried {
  tests: Diagnostic[];
  checks?: Diagnostic[];
}

export async function checkTests({ host, config }: Omit<ProjectSetup, 'suites'>): Promise<Tried> {
  const { repository, env, signal } = host;
  const commit = await repository.resolve('HEAD');
  if (commit === null) return { tests: [warn('Not checked, as there is no commit to test.', 'Commit your files.')] };
  // No code of the agent's runs here, so there is nothing to isolate.
  const supervisor = await startSupervisor({
    env,
    signal,
    passEnv: config.passEnv,
    projectEnv: config.env,
    sandbox: 'off',
    hidden: [],
  });
  try {
    const checkouts = await Checkouts.open(repository, supervisor, config.checkout);
    const { dir, workspace } = await checkouts.create(commit, 'people');
    const project = await detectProject(dir, config);
    if (project.suites.length === 0 && config.checks.length === 0) {
      const needsTests = config.loops.some(({ steps }) => steps.some(({ uses }) => uses));
      const diagnostic = needsTests ? fail : warn;
      return {
        tests: [diagnostic('The last commit has no test suite.', 'Commit it, or set `tests.runner` in the config.')],
      };
    }
    await setUp(workspace, project);
    const diagnostics = [...checkouts.notes].map((note) => warn('The checkout is not complete.', note));
    for (const suite of project.suites) {
      diagnostics.push(await trySuite(suite.name, testsIn(workspace, { ...project, suites: [suite] })));
    }
    const checks: Diagnostic[] = [];
    for (const check of config.checks) checks.push(await tryCheck(workspace, check));
    return { tests: diagnostics, checks };
  } finally {
    await supervisor.close();
  }
}

async function trySuite(name: string, tests: Tests): Promise<Diagnostic> {
  const { cases, problems } = await tests.runAll();
  if (problems.length > 0) return fail(problems.join('\n'), 'Make `setup` and `tests.command` work on a fresh clone.');
  const ran = cases.filter(({ kind, status }) => kind === 'test' && status !== 'skipped');
  const test = ran.find(({ status }) => status === 'passed') ?? ran[0];
  const broken = cases.filter(isBrokenFile);
  if (!test || broken.length > 0) {
    const which = test ? listSome(broken.map((file) => file.file ?? file.name)) : 'any test file';
    return fail(
      `${name} could not load ${which}. ${broken[0]?.message ?? ''}`.trim(),
      'Check that `setup` installs and builds all that the tests need.',
    );
  }
  return checkSelection(`${name} ran ${plural(ran.length, 'test')}`, test, neighbourOf(test, ran), tests);
}

/** Another test of the same file or class. A subtest, or a row of the same table, may rightly be selected with it. */
function neighbourOf(test: TestCase, others: readonly TestCase[]): TestCase | undefined {
  const isUnder = (one: TestCase, other: TestCase): boolean => one.name.startsWith(other.name.replace(/[([{].*/s, ''));
  return others.find(
    (other) => other.selector[0] === test.selector[0] && !isUnder(test, other) && !isUnder(other, test),
  );
}

async function checkSelection(
  summary: string,
  test: TestCase,
  neighbour: TestCase | undefined,
  tests: Tests,
): Promise<Diagnostic> {
  if (!tests.traitsOf(test).selectsOne) {
    return warn(
      `${summary}, but every rerun takes the whole suite.`,
      'Set `tests.one` to the arguments that run one test.',
    );
  }
  const { result } = await tests.runAlone(test);
  const named = `"${oneLine(test.name)}"`;
  const command = `\`${tests.commandFor([], test)}\``;
  if (result === 'missing') {
    return fail(
      `${summary}, but could not select ${named}.`,
      `Change \`tests\` in the config until ${command} runs it.`,
    );
  }
  if (result === 'fail' && test.status === 'passed') {
    return warn(
      `${summary}, but ${named} fails on its own.`,
      `See whether it is flaky or needs other tests: ${command}.`,
    );
  }
  // Selects the neighbour and looks for `test` in the report.
  if (neighbour && (await tests.runAlone({ ...test, selector: neighbour.selector })).result === 'pass') {
    return warn(
      `${summary}, but selecting "${oneLine(neighbour.name)}" also runs ${named}, so no rerun is on its own.`,
      `Change \`tests\` in the config until ${command} runs that test alone.`,
    );
  }
  return ok(`${summary}, and then ${named} on its own.`);
}

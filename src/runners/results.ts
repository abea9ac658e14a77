// Decides what a runner's events and exit code mean. Neither is enough alone: most runners can exit 0 with tests unrun.
import { isAbsolute, join, relative } from 'node:path';
import type { Exit } from '../system/workspace.ts';
import { findCall } from './command-line.ts';
import type { RunEvent, TestEvent } from './events.ts';
import { RUNNER_BY_NAME } from './kinds/index.ts';
import { endOfOutput, tidyMessage } from './message.ts';
import type { RunnerOutput } from './runner.ts';
import { startupFailure, statesAnError } from './startup-failure.ts';
import type { Suite } from './suite.ts';
import type { TestCase, TestRun } from './tests.ts';

export interface SuiteContext {
  suite: Suite;
  /** The repository's root, absolute. */
  root: string;
  timeoutMs: number;
}

type UnitLocation = Pick<TestEvent, 'unit' | 'file'>;

const OUTPUT_IN_MESSAGE = 2000;

export function toTestRun({ events, exit, notes }: RunnerOutput, context: SuiteContext): TestRun {
  const make = caseMaker(context);
  const cases: TestCase[] = [];
  const problems: string[] = [];
  const broken = new Map<string, TestCase>();
  const breakUnit = (place: UnitLocation, message: string, uncounted?: boolean): void => {
    const failure = { ...make.file(place, message), uncounted };
    const known = broken.get(failure.id);
    if (!known) {
      broken.set(failure.id, failure);
      cases.push(failure);
    } else if (!known.message.includes(failure.message)) {
      known.message = tidyMessage(`${known.message}\n\n${failure.message}`);
    }
  };
  for (const event of events) {
    if (event.type === 'test') cases.push(make.test(event));
    else if (event.type === 'broken') breakUnit(event, event.message, event.uncounted);
    else if (event.type === 'problem') problems.push(make.text(event.message));
  }

  const ending = describeExit(exit, context.timeoutMs);
  const output = endOfOutput(exit.output, OUTPUT_IN_MESSAGE);
  const cutShort = unfinished(events);
  for (const place of cutShort) breakUnit(place, `Its tests did not finish: the runner ${ending}.\n${output}`);
  const unexplained = cutShort.length === 0 && problems.length === 0 && findProblem(events, cases, exit);
  if (unexplained) {
    const { name, command } = context.suite;
    const summary = `The suite ${name} ${unexplained}: \`${command}\` ${ending}.${adviceFor(events, exit, context.suite)}`;
    const failedToStart = cases.length === 0 && exit.code !== 0 && !exit.timedOut;
    problems.push(make.text(failedToStart ? startupFailure(exit.output, summary) : `${summary}\n${output}`));
  }
  return { cases, problems, output: exit.output, ...(notes && { notes }) };
}

function unfinished(events: readonly RunEvent[]): UnitLocation[] {
  const open = new Map<string, UnitLocation[]>();
  for (const event of events) {
    if (event.type === 'start') open.set(event.unit, [...(open.get(event.unit) ?? []), event]);
    else if (event.type === 'finish') open.get(event.unit)?.pop();
  }
  return [...open.values()].flatMap((starts) => starts.slice(0, 1));
}

function findProblem(events: readonly RunEvent[], cases: readonly TestCase[], exit: Exit): string | null {
  if (exit.timedOut) return 'hung';
  if (events.length === 0) return 'gave no report';
  if (exit.code === null || !events.some(({ type }) => type === 'end')) return 'ended early';
  if (cases.length === 0 && exit.code !== 0 && statesAnError(exit.output)) return 'ran no tests';
  const noneFailed = cases.length > 0 && !cases.some(({ status }) => status === 'failed');
  return exit.code !== 0 && noneFailed ? 'failed outside its tests' : null;
}

/** Only for a command that gave no report and no reason. A runner that says why it stopped needs no guess beside it. */
function adviceFor(events: readonly RunEvent[], exit: Exit, { runner, command, report }: Suite): string {
  if (events.length > 0 || exit.code === 127 || exit.timedOut) return '';
  if (report) return ` It wrote no file that matches \`tests.report\` (${report.join(', ')}).`;
  const { callPattern } = RUNNER_BY_NAME[runner];
  const showsRunner = callPattern && findCall(command, callPattern);
  // Leash gives AVA no arguments.
  if (runner === 'ava') return exit.code === 0 ? ' Check that `tests.command` starts AVA and keeps NODE_OPTIONS.' : '';
  if (exit.code !== 0 && (showsRunner || statesAnError(exit.output))) return '';
  return ` Check that \`tests.command\` hands its arguments on to ${runner}.`;
}

function describeExit({ code, timedOut }: Exit, timeoutMs: number): string {
  if (timedOut) return `was stopped after ${Math.ceil(timeoutMs / 1000)} s (see \`tests.timeout\`)`;
  if (code === 127) return 'could not be started; install it, or set `setup` or `tests.command`';
  return code === null ? 'was killed' : `exited with code ${code}`;
}

interface CaseMaker {
  test(event: TestEvent): TestCase;
  file(place: UnitLocation, message: string): TestCase;
  text(message: string): string;
}

/** Takes the checkout's location out of everything, so that cases compare across checkouts. */
function caseMaker({ suite, root }: SuiteContext): CaseMaker {
  const dir = join(root, suite.dir);
  const text = (message: string): string =>
    tidyMessage(message.replaceAll(`file://${root}/`, '').replaceAll(`${root}/`, ''));
  const inSuite = (path: string): string => (isAbsolute(path) ? relative(dir, path) : path);
  const locate = ({ unit, file = unit }: UnitLocation): { unit: string; file: string | null } => {
    const path = file === null ? null : join(suite.dir, inSuite(file));
    return { unit: inSuite(unit), file: path?.startsWith('../') ? null : path };
  };
  return {
    text,
    test(event) {
      const { unit, file } = locate(event);
      const { name, status, select = name, line = null, retried = false, message } = event;
      const id = `${suite.name}::${unit}::${name}`;
      const shown = message ? text(message) : '';
      return {
        id,
        suite: suite.name,
        name,
        file,
        line,
        kind: 'test',
        status,
        retried,
        message: shown,
        selector: select === null ? [unit] : [unit, select],
      };
    },
    file(place, message) {
      const { unit, file } = locate(place);
      return {
        id: `${suite.name}::${unit}`,
        suite: suite.name,
        name: file === null || file === '.' ? unit : file,
        file,
        line: null,
        kind: 'file',
        status: 'failed',
        retried: false,
        message: text(message),
        selector: [unit],
      };
    },
  };
}

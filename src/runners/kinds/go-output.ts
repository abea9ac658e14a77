import * as z from 'zod';
import type { RunEvent, TestEvent } from '../events.ts';
import { appendBounded } from '../message.ts';
import { BUILD_UNIT } from '../tests.ts';
import { parseLine } from './json-lines.ts';

const goEvent = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  ImportPath: z.string().default(''),
  FailedBuild: z.string().default(''),
  Test: z.string().optional(),
  Output: z.string().default(''),
});
type GoEvent = z.output<typeof goEvent>;

interface GoTest {
  output: string;
  status?: TestEvent['status'];
  subtestFailed?: boolean;
}

interface GoPackage {
  output: string;
  /** In the order in which they started. */
  tests: Map<string, GoTest>;
  end?: GoEvent;
}

const STATUSES = new Map<string, TestEvent['status']>([
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);
const FRAMING = /^\s*(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|FAIL|SKIP):)/;

/** Reads `go test -json` line by line, keeping a bounded part of what each test prints. */
export class GoOutput {
  /** Roughly what `go test` prints without `-json`. */
  text = '';
  /** From a line of `go version`, if there is one. */
  version: string | undefined;
  private readonly packages = new Map<string, GoPackage>();
  /** By import path. Before Go 1.24 the compiler's errors are plain text, and are kept under ''. */
  private readonly builds = new Map<string, string>();

  readonly read = (line: string): void => {
    const version = /^go version go(\d+\.\d+)/.exec(line)?.[1];
    if (version) {
      this.version ??= version;
      return;
    }
    const event = parseLine(goEvent, line);
    const text = event?.Output ?? `${line}\n`;
    if (!/^\s*(=== |--- PASS)/.test(text)) this.text = appendBounded(this.text, text);
    if (event?.Package) {
      this.record(event);
      return;
    }
    const path = event?.ImportPath ?? '';
    this.builds.set(path, appendBounded(this.builds.get(path), text));
    const unbuilt = /^FAIL\t(\S+) \[(?:build|setup) failed\]/.exec(line)?.[1];
    if (unbuilt) this.record(goEvent.parse({ Action: 'fail', Package: unbuilt }));
  };

  events(timedOut: boolean): RunEvent[] {
    const events = [...this.packages].flatMap(([unit, found]) => this.eventsOf(unit, found, timedOut));
    return events.length > 0 ? [...events, { type: 'end' }] : [];
  }

  private record(event: GoEvent): void {
    const { Action: action, Test: name, Output: output } = event;
    const found: GoPackage = this.packages.get(event.Package) ?? { output: '', tests: new Map() };
    this.packages.set(event.Package, found);
    if (name === undefined) {
      found.output = appendBounded(found.output, output);
      if (STATUSES.has(action)) found.end = event;
      return;
    }
    const test = found.tests.get(name) ?? { output: '' };
    found.tests.set(name, test);
    if (!FRAMING.test(output)) test.output = appendBounded(test.output, output);
    if (test.status !== 'failed') test.status = STATUSES.get(action) ?? test.status;
    if (action === 'pass') test.output = '';
    if (action !== 'fail') return;
    for (let at = name.indexOf('/'); at > 0; at = name.indexOf('/', at + 1)) {
      const parent = found.tests.get(name.slice(0, at));
      if (parent) parent.subtestFailed = true;
    }
  }

  private eventsOf(unit: string, { tests, output, end }: GoPackage, timedOut: boolean): RunEvent[] {
    // Go names a pattern such as `./...` if it cannot find the packages. No test will ever be reported under that name.
    if (unit.startsWith('.') && end?.Action === 'fail') {
      return [{ type: 'broken', unit: BUILD_UNIT, message: `${this.builds.get(end.FailedBuild) ?? ''}${output}` }];
    }
    const events: RunEvent[] = [{ type: 'start', unit }];
    const cutShort: string[] = [];
    for (const [name, test] of tests) {
      if (test.status === undefined) {
        cutShort.push(`${name} did not finish.\n${test.output}`);
      } else if (test.subtestFailed && test.status === 'failed') {
        // Go fails a test along with its subtest, which would count one failure twice.
        events.push({ type: 'test', unit, name, status: 'passed' });
      } else {
        events.push({ type: 'test', unit, name, status: test.status, message: failureOf(name, tests) });
      }
    }
    const failed = events.some((event) => event.type === 'test' && event.status === 'failed');
    if (cutShort.length > 0) {
      events.push({ type: 'broken', unit, message: `${cutShort.join('\n')}${output}` });
    } else if (end?.Action === 'fail' && !failed) {
      events.push({ type: 'broken', unit, message: `${this.builds.get(end.FailedBuild) ?? ''}${output}` });
    } else if (end?.Action === 'pass' && tests.size === 0 && !/^PASS$/m.test(output)) {
      events.push({ type: 'broken', unit, message: `The package exited without running its tests.\n${output}` });
    }
    // Go closes a package that is interrupted like any other.
    return end && !(timedOut && cutShort.length > 0) ? [...events, { type: 'finish', unit }] : events;
  }
}

/** Go prints a subtest's panic under the test at the top. */
function failureOf(name: string, tests: Map<string, GoTest>): string {
  const test = tests.get(name);
  if (test?.status !== 'failed') return '';
  return test.output || (tests.get(name.replace(/\/.*/s, ''))?.output ?? '');
}

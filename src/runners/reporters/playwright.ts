// Writes each result as soon as no retry can change it, because Playwright's own report is lost when a run is stopped.
import { resolve } from 'node:path';
import { appendBounded } from '../message.ts';
import { BUILD_UNIT } from '../tests.ts';
import { describeError, openChannel, statusOf } from './channel.ts';

interface PlaywrightError {
  message?: string;
  /** What was thrown, if it is no error. */
  value?: string;
  location?: { file: string };
  stack?: string;
}

interface PlaywrightResult {
  status: string;
  retry: number;
  errors: PlaywrightError[];
}

interface PlaywrightTest {
  expectedStatus: string;
  retries: number;
  results: PlaywrightResult[];
  location: { file: string; line: number };
  /** An empty string, the project, the file, and then the titles. */
  titlePath(): string[];
  outcome(): 'skipped' | 'expected' | 'unexpected' | 'flaky';
}

interface PlaywrightConfig {
  rootDir: string;
  failOnFlakyTests?: boolean;
}

/** The path of a file with Playwright's usual name for a test, in a line of a stack. */
const TEST_FILE = /(?:^|\(|at |from |file:\/\/)(\/(?!\/).*?\.(?:spec|test)\.[cm]?[jt]sx?)(?=:|$)/m;

const { emit } = openChannel();

const describe = (error: PlaywrightError): string => error.value ?? describeError(error);

export default class Reporter {
  private config: PlaywrightConfig = { rootDir: '' };
  private tests: PlaywrightTest[] = [];
  /** What was printed outside any test, which is where a web server says why it did not start. */
  private printed = '';
  private readonly reported = new Map<PlaywrightTest, string>();

  printsToStdio = (): boolean => false;

  onBegin(config: PlaywrightConfig, suite: { allTests(): PlaywrightTest[] }): void {
    this.config = config;
    this.tests = suite.allTests();
  }

  onStdErr(chunk: unknown, test?: PlaywrightTest): void {
    if (!test) this.printed = appendBounded(this.printed, String(chunk));
  }

  onTestBegin(test: PlaywrightTest): void {
    emit({ type: 'start', unit: this.unitOf(test) });
  }

  onTestEnd(test: PlaywrightTest, { status, retry }: PlaywrightResult): void {
    if (status === 'interrupted') return;
    if (test.outcome() === 'expected' || retry === test.retries) this.report(test);
    emit({ type: 'finish', unit: this.unitOf(test) });
  }

  /** Playwright runs no test at all if a file does not load, and names only the place that threw. */
  onError(error: PlaywrightError): void {
    const message = describe(error);
    const unit = TEST_FILE.exec(`${error.location?.file ?? ''}\n${error.stack ?? ''}`)?.[1];
    if (unit) emit({ type: 'broken', unit, message });
    else if (error.location && this.tests.length === 0) emit({ type: 'broken', unit: BUILD_UNIT, file: null, message });
    else emit({ type: 'problem', message: `${message}\n${this.printed}` });
  }

  onEnd(): void {
    for (const test of this.tests) this.report(test);
    emit({ type: 'end' });
  }

  private unitOf(test: PlaywrightTest): string {
    return resolve(this.config.rootDir, test.titlePath()[2] ?? '');
  }

  /** A test that passed is reported again if it then fails in the retry of its serial group. */
  private report(test: PlaywrightTest): void {
    const outcome = test.outcome();
    if (this.reported.get(test) === outcome) return;
    this.reported.set(test, outcome);
    const [, project = '', file = '', ...titles] = test.titlePath();
    const unit = this.unitOf(test);
    const failed = outcome === 'unexpected' || (outcome === 'flaky' && Boolean(this.config.failOnFlakyTests));
    const passed = !failed && outcome !== 'skipped' && test.expectedStatus === 'passed';
    const errors = test.results.find(({ errors }) => errors.length > 0)?.errors.map(describe);
    emit({
      type: 'test',
      unit,
      name: [...titles, ...(project ? [`[${project}]`] : [])].join(' '),
      select: [project, file, ...titles].filter(Boolean).join('\n'),
      line: test.location.file === unit ? test.location.line : null,
      status: statusOf({ failed, passed }),
      retried: passed && outcome === 'flaky',
      message: errors?.join('\n') ?? (failed ? 'The test was expected to fail, but it passed.' : undefined),
    });
  }
}

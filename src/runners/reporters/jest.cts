// Writes results file by file, because Jest's own report is lost when a test ends the process. It is CommonJS,
// because Jest before 27 loads no other kind of reporter.
import fs = require('node:fs');
import channel = require('./channel.ts');

interface Assertion {
  ancestorTitles: string[];
  title: string;
  status: string;
  failing?: boolean;
  invocations?: number;
  location?: { line: number } | null;
  failureMessages: string[];
}

interface FileResult {
  testResults: Assertion[];
  testExecError?: { message: string };
  failureMessage?: string | null;
}

const FOCUS = /^[ \t]*(?:(?:it|test|describe)(?:\.concurrent)?\.only|fit|fdescribe)[.(]/m;

const { emit } = channel.openChannel();

class Reporter {
  constructor() {
    // Tests that run in Jest's own process would see Leash's arguments, and some parse theirs.
    process.argv.length = 2;
  }

  onTestStart({ path }: { path: string }): void {
    emit({ type: 'start', unit: path });
  }

  onTestResult({ path: unit }: { path: string }, { testResults, testExecError, failureMessage }: FileResult): void {
    for (const test of testResults) {
      const passed = test.status === 'passed' && !test.failing;
      emit({
        type: 'test',
        unit,
        name: [...test.ancestorTitles, test.title].join(' '),
        line: test.location?.line,
        status: channel.statusOf({ failed: test.status === 'failed', passed }),
        retried: passed && (test.invocations ?? 1) > 1,
        message: test.failureMessages.join('\n'),
      });
    }
    if (testExecError) emit({ type: 'broken', unit, message: failureMessage ?? testExecError.message });
    // Jest has no way to forbid `.only`, and shows what it leaves out as skipped.
    if (testResults.some(({ status }) => status === 'pending') && FOCUS.test(fs.readFileSync(unit, 'utf8'))) {
      emit({ type: 'broken', unit, message: 'A test marked `.only` keeps the others in this file from running.' });
    }
    emit({ type: 'finish', unit });
  }

  onRunComplete(): void {
    emit({ type: 'end' });
  }
}

export = Reporter;

// JUnit XML as tools write it. The counts in its headers are often wrong, so only the cases are read.
import { SaxesParser } from 'saxes';
import { LeashError, messageOf } from '../../system/errors.ts';
import type { RunEvent, TestEvent } from '../events.ts';
import { appendBounded } from '../message.ts';

type Attributes = Record<string, string | undefined>;

interface JUnitElement {
  name: string;
  attributes: Attributes;
  /** The attributes of the nearest suite, which are the defaults for its cases. */
  suite: Attributes;
  text: string;
  test?: TestEvent;
}

const FAILURES = ['failure', 'error'];
const RETRIES = ['flakyFailure', 'flakyError'];
const NOT_RUN = /^(disabled|skipped|notrun|ignored)$/i;

/** Throws a LeashError that names the file, if it is not well-formed or not JUnit. */
export async function readJUnit(
  chunks: AsyncIterable<string> | Iterable<string>,
  fileName: string,
): Promise<RunEvent[]> {
  const events: RunEvent[] = [];
  const open: JUnitElement[] = [];
  const parser = new SaxesParser();
  const addText = (text: string): void => {
    const element = open.at(-1);
    if (element && [...FAILURES, ...RETRIES].includes(element.name)) element.text = appendBounded(element.text, text);
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ name, attributes }) => {
    const outer = open.at(-1)?.suite;
    if (!outer && !/^testsuites?$/.test(name)) {
      throw new Error(`its root is <${name}>, not <testsuites> or <testsuite>`);
    }
    const suite = name === 'testsuite' ? { file: outer?.file, name: outer?.name, ...attributes } : (outer ?? {});
    open.push({ name, attributes, suite, text: '', test: name === 'testcase' ? caseOf(attributes, suite) : undefined });
  });
  parser.on('closetag', () => {
    const element = open.pop();
    const parent = open.at(-1);
    if (element?.test) events.push(eventOf(element.test, element.attributes));
    else if (element && parent?.test) addResult(parent.test, element);
    else if (element && parent?.name.startsWith('testsuite') && FAILURES.includes(element.name)) {
      const { name = fileName, file = null } = element.suite;
      events.push({ type: 'broken', unit: name, file, message: describe(element), uncounted: true });
    }
  });
  try {
    for await (const chunk of chunks) parser.write(chunk);
    parser.close();
  } catch (error) {
    throw new LeashError(`${fileName} is not JUnit XML in UTF-8: ${messageOf(error)}`);
  }
  return events;
}

function caseOf({ name = '', classname, file, line = '', status = '' }: Attributes, suite: Attributes): TestEvent {
  const path = file || suite.file;
  const unit = classname || path || suite.name || '';
  return {
    type: 'test',
    unit,
    file: path || null,
    name: name || unit,
    line: /^\d{1,9}$/.test(line) ? Number(line) : null,
    status: NOT_RUN.test(status) ? 'skipped' : 'passed',
  };
}

/** Surefire shows a class whose set-up failed as a case without a name. */
function eventOf(test: TestEvent, { name, classname }: Attributes): RunEvent {
  if (name !== '' || !classname || test.status !== 'failed') return test;
  return { type: 'broken', unit: test.unit, file: test.file, message: test.message ?? '' };
}

function addResult(test: TestEvent, element: JUnitElement): void {
  if (element.name === 'skipped' && test.status !== 'failed') test.status = 'skipped';
  else if (FAILURES.includes(element.name)) Object.assign(test, { status: 'failed', retried: false });
  else if (RETRIES.includes(element.name)) test.retried = test.status === 'passed';
  else return;
  if (element.name !== 'skipped') test.message = appendBounded(test.message, `\n${describe(element)}`).trim();
}

function describe({ attributes: { message = '' }, text }: JUnitElement): string {
  return (text.includes(message) ? text : `${message}\n${text}`).trim();
}

import { resolve } from 'node:path';
import { appendBounded } from '../message.ts';
import { describeError, openChannel, statusOf } from './channel.ts';
import { FILE_MARKER } from './node-marker.ts';

interface NodeEventData {
  name: string;
  nesting: number;
  file?: string;
  line?: number;
  message: string;
  skip?: unknown;
  todo?: unknown;
  expectFailure?: unknown;
  details: { type?: string; error?: { failureType?: string; cause?: unknown } };
}
type NodeTestResult = NodeEventData & { children: NodeTestResult[] };

const { emit } = openChannel();
// Node 20 matches a name pattern against a test's own name only.
const MATCHES_PATHS = Number.parseInt(process.versions.node, 10) >= 22;
// node:test does not wait for its reporter, so output that is not yet printed piles up in memory.
const MAX_OUTPUT_CHARACTERS = 2 ** 22;

export default async function* reporter(
  source: AsyncIterable<{ type: string; data: NodeEventData }>,
): AsyncGenerator<string> {
  /** By depth: results whose parent has yet to end. */
  const waiting: NodeTestResult[][] = [];
  const printed = new Map<string, string>();
  let entry: string | undefined;
  let charactersLeft = MAX_OUTPUT_CHARACTERS;
  function* passOn(text: string): Generator<string> {
    charactersLeft -= text.length;
    if (charactersLeft >= 0) yield text;
  }
  for await (const { type, data } of source) {
    if (type === 'test:stdout' && data.message.startsWith(FILE_MARKER)) {
      entry = data.message.slice(FILE_MARKER.length).split('\n')[0];
      waiting.length = 0;
    } else if (type === 'test:stdout') {
      yield* passOn(data.message);
    } else if (type === 'test:stderr' || (type === 'test:diagnostic' && data.message.startsWith('Error: '))) {
      const unit = type === 'test:stderr' ? resolve(data.file ?? '') : (entry ?? '');
      printed.set(unit, appendBounded(printed.get(unit), `${data.message.trimEnd()}\n`));
      yield* passOn(data.message);
    } else if (type === 'test:pass' || type === 'test:fail') {
      const result = { ...data, children: waiting.splice(data.nesting + 1)[0] ?? [] };
      if (data.nesting === 0) reportTopLevel(result, entry, printed);
      else if (waiting[data.nesting]) waiting[data.nesting]?.push(result);
      else waiting[data.nesting] = [result];
    }
  }
  emit({ type: 'end' });
}

function reportTopLevel(result: NodeTestResult, entry: string | undefined, printed: Map<string, string>): void {
  const { name, file = '', details } = result;
  // The file itself is shown as a test if it failed outside its tests, or has none.
  if (resolve(name) !== file) {
    visit(result, entry ?? file, []);
  } else if (details.error) {
    emit({ type: 'broken', unit: file, message: `${failureOf(result)}\n${printed.get(file) ?? ''}` });
  }
}

/** A subtest cannot be selected by name, so it takes the `selector` of the test that makes it. */
function visit(
  result: NodeTestResult,
  unit: string,
  parents: string[],
  selector?: string,
  parentSkipped = false,
): void {
  const path = [...parents, result.name];
  const name = path.join(' ');
  const message = failureOf(result);
  const skipped = parentSkipped || Boolean(result.skip || result.todo || result.expectFailure);
  if (result.details.type === 'suite') {
    for (const child of result.children) visit(child, unit, path, selector, skipped);
    if (message !== undefined && !skipped) emit({ type: 'broken', unit, message: `${name}: ${message}` });
    return;
  }
  const select = selector ?? (MATCHES_PATHS ? name.trim() : result.name);
  const status = statusOf({ failed: !skipped && message !== undefined, passed: !skipped });
  emit({ type: 'test', unit, name, select, line: result.file === unit ? result.line : null, status, message });
  for (const child of result.children) visit(child, unit, path, select, skipped);
}

function failureOf({ details: { error } }: NodeTestResult): string | undefined {
  if (!error || error.failureType === 'subtestsFailed') return undefined;
  return describeError(error.cause ?? error);
}

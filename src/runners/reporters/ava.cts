// Node loads this before AVA. AVA has no interface for reporters, and its TAP output does not say which file a test or
// a crash belongs to. So this wraps the two classes through which every run and every result pass.
import fs = require('node:fs');
import modules = require('node:module');
import path = require('node:path');
import url = require('node:url');
import threads = require('node:worker_threads');
import titles = require('./ava-titles.ts');
import channel = require('./channel.ts');

interface AvaError {
  name?: string;
  message?: string;
  stack?: string;
  /** What was thrown, if it is no error. Each pair holds a field's name since AVA 6, and its name before. */
  formattedError?: string;
  formatted?: string;
  formattedDetails?: AvaDetail[];
  values?: AvaDetail[];
}
type AvaDetail = { label: string; formatted: string };

interface AvaEvent {
  type: string;
  testFile?: string;
  title: string;
  err?: AvaError;
  stack?: string;
  logs?: string[];
  skip?: boolean;
  todo?: boolean;
  knownFailing?: boolean;
  forcedExit?: boolean;
  nonZeroExitCode?: number;
  signal?: string;
}

interface Api {
  options: { match: string[] };
  run(request: { files?: string[]; filter?: { lineNumbers?: number[] | null }[] }): Promise<unknown>;
}

interface RunStatus {
  observeWorker(worker: unknown, file: string, stats: unknown): void;
  emitStateChange(event: AvaEvent): void;
}

/** What is known of a file that is running. */
interface FileProgress {
  /** Declared, and not chosen to run. */
  leftOut: Set<string>;
  /** Chosen to run, and without a result so far. */
  pending: Set<string>;
  hasTests: boolean;
  isBroken: boolean;
}

const ENTRY_POINT = /^(.*\/node_modules\/ava)\/(?:entrypoints\/)?cli\.m?js$/;
const OLDEST_MAJOR = 3;

function describe({ type, title, err = {}, stack, logs = [] }: AvaEvent): string {
  if (type === 'missing-ava-import') return 'The file does not import AVA.';
  const details = (err.formattedDetails ?? err.values ?? []).map(({ label, formatted }) => `${label}\n${formatted}`);
  const trace = err.stack ?? stack ?? '';
  // The stack of an assertion has only frames, or starts with a bare "Error".
  const error = details.length > 0 ? [err.message, ...details, trace.replace(/^Error:? *\n/, '')] : [];
  const thrown =
    err.formattedError ?? err.formatted ?? channel.describeError({ message: err.message ?? '', stack: trace });
  return [type === 'hook-failed' && title, ...(error.length > 0 ? error : [thrown]), ...logs]
    .filter(Boolean)
    .join('\n');
}

/** Why a file whose worker has ended failed, if no event has said so. */
function silentFailure(event: AvaEvent, file: FileProgress, isFiltered: boolean): string | null {
  const waiting = file.pending.size > 0 ? ` These tests did not finish: ${[...file.pending].join(', ')}` : '';
  if (event.forcedExit) return `AVA's timeout ended the file, which hung or left something open.${waiting}`;
  if (file.isBroken) return null;
  if (event.type === 'worker-failed' || waiting) {
    return `The file's process ended early (${event.signal ?? `code ${event.nonZeroExitCode ?? 0}`}).${waiting}`;
  }
  if (!file.hasTests) return 'The file has no tests.';
  return !isFiltered && file.leftOut.size > 0
    ? 'A test marked `.only` keeps the others in this file from running.'
    : null;
}

function wrap(api: Api, status: RunStatus): void {
  const { selections, emit } = channel.openChannel();
  const { run } = api;
  const { observeWorker, emitStateChange } = status;
  const running = new Map<string, FileProgress>();
  let isFiltered = false;

  const end = (): void => emit({ type: 'end' });

  api.run = function (this: Api, request) {
    Object.assign(this.options, { failFast: false, updateSnapshots: false, cacheEnabled: false });
    this.options.match = titles.titlePatterns(selections) ?? this.options.match;
    isFiltered = this.options.match.length > 0 || Boolean(request.filter?.some(({ lineNumbers }) => lineNumbers));
    if (selections.length === 0) return run.call(this, request).finally(end);
    Object.assign(this.options, { concurrency: 1, sortTestFiles: undefined, parallelRuns: null });
    const files = selections.map(({ unit }) => unit).filter((unit) => fs.existsSync(unit));
    if (files.length > 0) return run.call(this, { files }).finally(end);
    // Given no file, AVA would run them all.
    end();
    return process.exit(1);
  };

  status.observeWorker = function (this: RunStatus, worker, unit, stats) {
    running.set(unit, { leftOut: new Set(), pending: new Set(), hasTests: false, isBroken: false });
    emit({ type: 'start', unit });
    observeWorker.call(this, worker, unit, stats);
  };

  status.emitStateChange = function (this: RunStatus, event) {
    const file = running.get(event.testFile ?? '');
    if (file) record(event, event.testFile ?? '', file);
    else if (event.err) emit({ type: 'problem', message: describe(event) });
    emitStateChange.call(this, event);
  };

  function record(event: AvaEvent, unit: string, file: FileProgress): void {
    const { type, title: name } = event;
    if (type === 'declared-test') {
      file.hasTests = true;
      file.leftOut.add(name);
    } else if (type === 'selected-test') {
      file.leftOut.delete(name);
      if (event.skip || event.todo) emit({ type: 'test', unit, name, status: 'skipped' });
      else file.pending.add(name);
    } else if (type === 'test-passed' || type === 'test-failed') {
      file.pending.delete(name);
      const failed = type === 'test-failed';
      const result = channel.statusOf({ failed, passed: !event.knownFailing });
      emit({ type: 'test', unit, name, status: result, message: failed ? describe(event) : undefined });
    } else if (event.err || type === 'process-exit' || type === 'missing-ava-import') {
      file.isBroken = true;
      emit({ type: 'broken', unit, message: describe(event) });
    }
    if (type !== 'worker-finished' && type !== 'worker-failed') return;
    const message = silentFailure(event, file, isFiltered);
    if (message) emit({ type: 'broken', unit, message });
    emit({ type: 'finish', unit });
    running.delete(unit);
  }
}

/** AVA 3 is CommonJS, and its classes cannot be loaded before it has read its config. */
function wrapOnceRequired(root: string): void {
  const original = modules.prototype.require;
  modules.prototype.require = function (this: NodeJS.Module, id: string) {
    const loaded = original.call(this, id);
    if (id !== './api' || this.path !== path.join(root, 'lib')) return loaded;
    modules.prototype.require = original;
    wrap(loaded.prototype, original.call(this, './run-status').prototype);
    return loaded;
  };
}

async function attach(root: string): Promise<void> {
  // The tests, and any AVA that they start, run without this file.
  const { LEASH_PRELOAD: option = '', NODE_OPTIONS: options = '' } = process.env;
  process.env.NODE_OPTIONS = options.replaceAll(option.trim(), '').trim();
  if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS;

  const { version, type } = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  if (Number.parseInt(version, 10) < OLDEST_MAJOR) {
    const message = `Leash needs AVA ${OLDEST_MAJOR} or later, and the project has ${version}. Upgrade it, or use the \`junit\` runner.`;
    channel.openChannel().emit({ type: 'problem', message });
    process.exit(1);
  }
  if (type !== 'module') return wrapOnceRequired(root);
  // AVA imports both before it reads its config, so they are wrapped before it uses them.
  const load = async (name: string) => (await import(url.pathToFileURL(path.join(root, 'lib', name)).href)).default;
  const [api, status] = await Promise.all([load('api.js'), load('run-status.js')]);
  wrap(api.prototype, status.prototype);
}

const program = process.argv[1] ?? '';
const root = threads.isMainThread && fs.existsSync(program) && ENTRY_POINT.exec(fs.realpathSync(program))?.[1];
if (root) void attach(root);

// Loaded twice over: with `--require`, to see the files load, and as the reporter.
import EventEmitter = require('node:events');
import channel = require('./channel.ts');

interface Runnable {
  type: string;
  file?: string;
  parent?: Runnable;
  state?: string;
  fullTitle(): string;
  /** Since Mocha 2.4. */
  currentRetry?(): number;
}
type MochaRunner = EventEmitter & { grep(pattern: { test(title: string): boolean }, invert: boolean): void };

/** How long a late error may take to show, before timers and sockets that were left open are given up on. */
const GRACE_MS = 1000;

const { selections, emit } = channel.openChannel();
const { setTimeout: realTimeout } = globalThis;
const exit = process.exit.bind(process);
const plainEmit = EventEmitter.prototype.emit;
let current: string | undefined;
let lastFile: string | undefined;
/** The test that has begun and has no result yet. */
let running: Runnable | undefined;

function enter(unit: string | undefined): void {
  if (unit === current) return;
  if (current) emit({ type: 'finish', unit: current });
  if (unit) emit({ type: 'start', unit });
  current = unit;
  lastFile = unit ?? lastFile;
}

function reportError(unit: string | undefined, message: string): void {
  emit(unit ? { type: 'broken', unit, message } : { type: 'problem', message });
}

// Mocha builds no reporter until every file has loaded, and does not always say which one would not.
function watchLoading(this: EventEmitter, name: string | symbol, ...args: unknown[]): boolean {
  if (name === 'pre-require' && typeof args[1] === 'string') enter(args[1]);
  return plainEmit.call(this, name, ...args);
}
EventEmitter.prototype.emit = watchLoading;

function report(test: Runnable, status: 'passed' | 'failed' | 'skipped', message?: string): void {
  running = undefined;
  const retried = status === 'passed' && Boolean(test.currentRetry?.());
  emit({ type: 'test', unit: test.file ?? current ?? '', name: test.fullTitle(), status, retried, message });
}

/** Mocha lets a rejection pass that nothing handles. */
function watchRejections(): void {
  const mochaListeners = process.listenerCount('unhandledRejection');
  process.prependListener('unhandledRejection', (reason) => {
    const handledByTest = process.listenerCount('unhandledRejection') > mochaListeners + 1;
    if (!handledByTest) reportError(lastFile, `Unhandled rejection: ${channel.describeError(reason)}`);
  });
}

function Reporter(runner: MochaRunner): void {
  // Before Mocha 6, Leash's script for ordering loads after this one, and its wrapper must stay.
  if (EventEmitter.prototype.emit === watchLoading) EventEmitter.prototype.emit = plainEmit;
  enter(undefined);
  runner.on('start', () => {
    watchRejections();
    if (selections.length === 0 || selections.some(({ names }) => names === null)) return;
    const titles = new Set(selections.flatMap(({ names }) => names ?? []));
    runner.grep({ test: (title) => titles.has(title) }, false);
  });
  for (const begins of ['suite', 'test']) runner.on(begins, ({ file }: Runnable) => enter(file ?? current));
  // Before Mocha 6, no flag can undo a `--bail` in test/mocha.opts.
  runner.on('suite', (suite: { bail(isOn: boolean): void }) => suite.bail(false));
  runner.on('test', (test: Runnable) => {
    running = test;
  });
  runner.on('pass', (test: Runnable) => report(test, 'passed'));
  runner.on('pending', (test: Runnable) => report(test, 'skipped'));
  runner.on('fail', (failed: Runnable, error: { uncaught?: boolean }) => {
    const message = channel.describeError(error);
    const isLate = failed !== running;
    if (failed.type === 'test') report(failed, 'failed', message);
    else reportError(failed.file ?? lastFile, `${failed.fullTitle()}: ${message}`);
    // An uncaught error only fails the test that is running. Between tests it ends the run, and the rest vanish.
    if (failed.type === 'test' && error.uncaught && isLate) reportError(failed.file, `Uncaught error: ${message}`);
  });
  runner.on('end', () => {
    enter(undefined);
    emit({ type: 'end' });
    process.on('uncaughtExceptionMonitor', (error) =>
      reportError(lastFile, `Uncaught error: ${channel.describeError(error)}`),
    );
    realTimeout(() => exit(), GRACE_MS).unref();
  });
}

export = Reporter;

// On stable Rust, cargo describes its build in JSON but the test harness prints only text.
import { readFileSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { globSync } from 'tinyglobby';
import * as z from 'zod';
import type { RunEvent, TestEvent } from '../events.ts';
import { appendBounded } from '../message.ts';
import { parseLine } from './json-lines.ts';

const buildMessage = z.object({
  manifest_path: z.string(),
  target: z.object({ name: z.string(), kind: z.array(z.string()), src_path: z.string() }),
  executable: z.string().nullish(),
  message: z.object({ level: z.string(), rendered: z.string() }).optional(),
});

/** The unit is the manifest and the flag that together select the target. */
type CargoTarget = { unit: string; file: string };

const NAMED_KINDS = ['test', 'bin', 'example', 'bench'];
const STATUSES: Record<string, TestEvent['status']> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };
const HARNESS_BEGINS = /^ +(?:Running .*\((.+)\)|Doc-tests (\S+))$/;
const HARNESS_ENDS = /^test result: \w+\. \d+ passed; /;
const RESULT = /^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)$/s;
/** Its file, the item that it documents, and its line. */
const DOCTEST_NAME = /^(.+?) - (?:(.+) )?\(line (\d+)\)$/;

export class CargoOutput {
  private readonly all: RunEvent[] = [];
  /** By the name of the executable, or of the crate for doctests. */
  private readonly targets = new Map<string, CargoTarget>();
  private target?: CargoTarget;
  /** The tests of the binary that is running, by the names that it prints. */
  private tests = new Map<string, TestEvent>();
  private announced = 0;
  /** A test whose result is still to come, because something printed into its line. */
  private pending?: string;
  /** The failed test whose output is being printed. */
  private printing?: TestEvent;

  constructor(private readonly dir: string) {}

  readonly read = (line: string): void => {
    const begins = HARNESS_BEGINS.exec(line);
    if (HARNESS_ENDS.test(line)) this.finishHarness();
    else if (begins && !this.printing) this.target = this.targets.get(basename(begins[1] ?? begins[2] ?? ''));
    else if (this.target) this.readHarness(line, this.target);
    else if (line.startsWith('{"reason":"compiler-')) this.readBuild(line);
  };

  events(): RunEvent[] {
    return this.all.length > 0 ? [...this.all, { type: 'end' }] : [];
  }

  private readBuild(line: string): void {
    const built = parseLine(buildMessage, line);
    if (!built) return;
    const { name, kind, src_path: file } = built.target;
    const manifest = relative(this.dir, built.manifest_path);
    const named = NAMED_KINDS.find((known) => kind.includes(known));
    const unit = `${manifest} ${named ? `--${named}=${name}` : '--lib'}`;
    if (built.executable) this.targets.set(basename(built.executable), { unit, file });
    if (!named) this.targets.set(name.replaceAll('-', '_'), { unit: `${manifest} --doc`, file });
    if (built.message?.level !== 'error') return;
    const blamed = named ? unit : `${manifest} ${targetThatTests(dirname(built.manifest_path))}`;
    this.all.push({ type: 'broken', unit: blamed, file, message: built.message.rendered });
  }

  private readHarness(line: string, target: CargoTarget): void {
    const heading = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (heading !== undefined) {
      this.printing = this.tests.get(heading) ?? this.printing;
    } else if (this.printing && line === 'failures:') {
      // The list of names that follows goes into a copy, and so into no message.
      this.printing = { ...this.printing };
    } else if (this.printing) {
      this.printing.message = appendBounded(this.printing.message, `${line}\n`);
    } else if (/^running \d+ tests?( \(shuffle seed: \d+\))?$/.test(line)) {
      this.all.push({ type: 'start', ...target });
      this.announced = Number(line.split(' ')[1]);
      this.tests = new Map();
    } else {
      this.readResult(line, target);
    }
  }

  private readResult(line: string, target: CargoTarget): void {
    const [, name = this.pending, rest = line] = RESULT.exec(line) ?? [];
    if (name === undefined) return;
    const status = STATUSES[/^(ok$|FAILED$|ignored(?=$|,))/.exec(rest)?.[0] ?? ''];
    this.pending = status ? undefined : name;
    if (!status) return;
    const [, file, item = '', at] = DOCTEST_NAME.exec(name) ?? [];
    const doctest = file
      ? { name: `${file} - ${item || 'crate'}`, select: item.replace(/[\s<].*/, ''), line: Number(at) }
      : {};
    const test: TestEvent = { type: 'test', ...target, name, status, ...doctest };
    this.tests.set(name, test);
    this.all.push(test);
  }

  private finishHarness(): void {
    if (!this.target) return;
    const lost = this.announced - this.tests.size;
    if (lost > 0) {
      this.all.push({
        type: 'broken',
        ...this.target,
        message: `Other output hid the results of ${lost} of its tests.`,
      });
    }
    this.all.push({ type: 'finish', unit: this.target.unit });
    this.printing = undefined;
    this.pending = undefined;
  }
}

/**
 * A library that did not compile counts as fixed once tests pass, so its failure is filed under a target that has
 * tests.
 */
function targetThatTests(crate: string): string {
  const sources = globSync('src/**/*.rs', { cwd: crate, absolute: true });
  if (sources.some((file) => /#\[(\w+::)?test\b/.test(readFileSync(file, 'utf8')))) return '--lib';
  const [integration] = globSync('tests/*.rs', { cwd: crate }).sort();
  return integration ? `--test=${basename(integration, '.rs')}` : '--doc';
}

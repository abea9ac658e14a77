// Vitest's JSON reporter calls a run with unhandled errors or a dead worker a success, and hides `it.fails`.
import { describeError, inSelectedOrder, openChannel, statusOf } from './channel.ts';
import { sortedBy } from './order.ts';

interface VitestTask {
  name: string;
  mode: string;
  fails?: boolean;
  location?: { line: number };
  result?: { state: string; errors?: unknown[]; retryCount?: number; startTime?: number };
  tasks?: VitestTask[];
  meta?: { typecheck?: boolean; leashPlace?: number };
}
type FileTask = VitestTask & { filepath: string };
type VitestModule = { moduleId: string; task: FileTask };
type VitestProject = { config: { sequence: { sequencer: unknown }; includeTaskLocation?: boolean } };
/** A file to run: an object since Vitest 2.1, and a pair of project and path before. */
type Specification = { moduleId?: string; 1?: string };

const { selections, emit } = openChannel();

class Sequencer {
  shard = (files: Specification[]): Specification[] => files;
  sort = (files: Specification[]): Specification[] =>
    inSelectedOrder(selections, files, (file) => file.moduleId ?? file[1] ?? '');
}

export default class Reporter {
  private readonly reported = new Set<FileTask>();
  private readonly started = new Set<string>();

  onInit(vitest: VitestProject & { projects: VitestProject[] }): void {
    // A file argument is only a substring filter, and its position means nothing.
    if (selections.length > 0) vitest.config.sequence.sequencer = Sequencer;
    // Vitest 2 has this setting, but refuses it as a flag.
    else for (const { config } of [vitest, ...vitest.projects]) config.includeTaskLocation = true;
  }

  onTestModuleQueued({ moduleId }: VitestModule): void {
    if (!this.started.has(moduleId)) emit({ type: 'start', unit: moduleId });
    this.started.add(moduleId);
  }

  onTestModuleEnd({ task }: VitestModule): void {
    this.report(task);
  }

  onTestRunEnd(modules: VitestModule[], errors: unknown[]): void {
    this.onFinished(
      modules.map(({ task }) => task),
      errors,
    );
  }

  /** The only one of these that Vitest calls before version 3. */
  onFinished(files: FileTask[] = [], errors: unknown[] = []): void {
    for (const file of sortedBy(files, ({ result }) => result?.startTime ?? 0)) this.report(file);
    for (const error of errors) {
      const { VITEST_TEST_PATH: unit } = Object(error);
      const message = `Unhandled error: ${describeError(error)}`;
      if (unit) emit({ type: 'broken', unit, message });
      else if (this.started.size === 0) emit({ type: 'problem', message });
      else for (const open of this.started) emit({ type: 'broken', unit: open, message });
    }
    emit({ type: 'end' });
  }

  private report(file: FileTask): void {
    if (this.reported.has(file)) return;
    this.reported.add(file);
    const unit = file.filepath;
    if (!visit(file, file, [])) this.onTestModuleQueued({ moduleId: unit, task: file });
    else if (this.started.delete(unit)) emit({ type: 'finish', unit });
  }
}

/** False if the task never came to its end. */
function visit({ tasks, result, ...task }: VitestTask, file: FileTask, path: string[]): boolean {
  const unit = file.filepath;
  const message = result?.errors?.map(describeError).join('\n');
  const finished = result?.state !== 'run' && result?.state !== 'queued';
  if (tasks) {
    if (message) emit({ type: 'broken', unit, message });
    const asRun = sortedBy(tasks, ({ meta }) => meta?.leashPlace ?? -1);
    return asRun.map((child) => visit(child, file, [...path, child.name])).every(Boolean) && finished;
  }
  const passed = result?.state === 'pass' && !task.fails;
  const status = statusOf({ failed: result?.state === 'fail', passed });
  const retried = passed && Boolean(result.retryCount);
  // Type tests are checked a file at a time, and a name pattern skips them all.
  const select = file.meta?.typecheck ? null : path.join('\n');
  if (finished) {
    emit({ type: 'test', unit, name: path.join(' '), select, line: task.location?.line, status, retried, message });
  }
  return finished;
}

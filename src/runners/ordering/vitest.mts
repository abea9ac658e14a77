// A reporter, which orders the files and gives each project one more set-up file. That file orders the tests.
import { fileURLToPath } from 'node:url';
import { arrangeFoundFiles, arrangeTests } from './plan.ts';

interface Task {
  name: string;
  filepath?: string;
  shuffle?: boolean;
  tasks?: Task[];
  meta: { leashPlace?: number };
}
interface Project {
  config: {
    setupFiles: string[];
    browser?: { enabled?: boolean };
    sequence: { sequencer: unknown; shuffle?: boolean };
  };
}
/** A file to run: an object since Vitest 2.1, and a pair of project and path before. */
type Specification = { moduleId?: string; 1?: string };

declare const __vitest_index__: { beforeAll(hook: () => void): void };

function arrange(group: Task, file: string, prefix: string): void {
  if (!group.tasks) return;
  const namesIn = ({ name, tasks }: Task, above = prefix): string[] =>
    tasks?.flatMap((task) => namesIn(task, `${above}${name}\n`)) ?? [above + name];
  group.shuffle = false;
  group.tasks = arrangeTests(group.tasks, file, { titleOf: ({ name }) => name, namesIn });
  for (const [place, task] of group.tasks.entries()) {
    // Reporters were given the tasks before this, and learn of their order from `meta`.
    task.meta.leashPlace = place;
    arrange(task, file, `${prefix}${task.name}\n`);
  }
}

/** The set-up file exports this as `then`. So it runs for every import, also where files share a process. */
export function setUp(done: (module: object) => void): void {
  __vitest_index__.beforeAll(function () {
    // biome-ignore lint/complexity/noArguments: Vitest 4.1 takes parameters for fixtures, and passes the file second.
    const file: Task = [...arguments].find((given) => given?.filepath);
    arrange(file, file.filepath ?? '', '');
  });
  done({});
}

class Sequencer {
  shard = (files: Specification[]): Specification[] => files;
  sort = (files: Specification[]): Specification[] =>
    arrangeFoundFiles(files, (file) => file.moduleId ?? file[1] ?? '');
}

export default class Reporter {
  onInit(vitest: Project & { projects: Project[] }): void {
    vitest.config.sequence.sequencer = Sequencer;
    for (const { config } of vitest.projects) {
      config.sequence.shuffle = false;
      if (!config.browser?.enabled) config.setupFiles.push(fileURLToPath(new URL('set-up.mjs', import.meta.url)));
    }
  }
}

// `go test` names packages and tests, but not the files that they are in.
import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { glob } from 'tinyglobby';
import type { RunEvent } from '../events.ts';

type GoModule = { path: string; folder: string };
type Declarations = Map<string, { file: string; line: number }>;
/** Gives the names of the files that a package's build constraints leave out. */
type LeftOut = (unit: string) => Promise<string[]>;

/** Adds the file and line of each test, and the folder of each package. */
export async function locate(events: RunEvent[], dir: string, leftOut: LeftOut): Promise<RunEvent[]> {
  const modules = await modulesIn(dir);
  const packages = new Map<string, { folder: string | null; tests: Declarations }>();
  const located: RunEvent[] = [];
  for (const event of events) {
    if (!('unit' in event) || event.type === 'finish') {
      located.push(event);
      continue;
    }
    let found = packages.get(event.unit);
    if (!found) {
      const owner = modules.find(({ path }) => `${event.unit}/`.startsWith(`${path}/`));
      const folder = owner ? join(owner.folder, event.unit.slice(owner.path.length)) : null;
      const tests = folder === null ? new Map() : await testsIn(dir, folder, () => leftOut(event.unit));
      found = { folder, tests };
      packages.set(event.unit, found);
    }
    const declared = event.type === 'test' ? found.tests.get(event.name.replace(/\/.*/s, '')) : { file: found.folder };
    located.push({ ...event, file: null, ...declared });
  }
  return located;
}

/** The most specific first. */
async function modulesIn(dir: string): Promise<GoModule[]> {
  const modules: GoModule[] = [];
  for (const file of await glob('**/go.mod', { cwd: dir, deep: 3, ignore: ['**/{vendor,node_modules,testdata}'] })) {
    const path = /^\s*module\s+"?([^\s"]+)/m.exec(await readFile(join(dir, file), 'utf8'))?.[1];
    if (path) modules.push({ path, folder: dirname(file) });
  }
  return modules.sort((one, other) => other.path.length - one.path.length);
}

async function testsIn(dir: string, folder: string, leftOut: () => Promise<string[]>): Promise<Declarations> {
  const found: [name: string, place: { file: string; line: number }][] = [];
  for (const name of await glob('*_test.go', { cwd: join(dir, folder) })) {
    const file = join(folder, name);
    for (const [index, text] of (await readFile(join(dir, file), 'utf8')).split('\n').entries()) {
      const test = /^func ((?:Test|Example|Fuzz)[^\s(]*)\(/.exec(text)?.[1];
      if (test) found.push([test, { file, line: index + 1 }]);
    }
  }
  // A test may be declared once for each platform or version of Go. Only then is it worth asking Go.
  const unbuilt = new Map(found).size < found.length ? await leftOut() : [];
  return new Map(found.filter(([, { file }]) => !unbuilt.includes(basename(file))));
}

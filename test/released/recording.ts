// What a release left behind in a repository, as files under test/released/VERSION/, and how to bring it back.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { ROOT, writeFiles } from '../support/machine.ts';
import { createWorld, type World } from '../support/world.ts';

export const RECORDINGS = join(ROOT, 'test/released');
export const RELEASES = readdirSync(RECORDINGS).filter((name) => /^\d/.test(name));

/** `red` has failing tests on its default branch. `green` has tasks, schedules, a workflow and the App's orders. */
type Scene = 'red' | 'green';

const STATE_REF = 'refs/leash/state';
const RUNS = '.git/leash/runs';
const SERVER = 'http://github.test';
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g;

const mapValues = (files: Record<string, string>, change: (text: string) => string) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, change(text)]));

function readFolder(dir: string) {
  const paths = readdirSync(dir, { recursive: true, encoding: 'utf8' });
  const files = paths.filter((path) => statSync(join(dir, path)).isFile());
  return Object.fromEntries(files.map((path) => [path, readFileSync(join(dir, path), 'utf8')]));
}

/** `seen` is what the release said, for today's answers to be compared with. `runId` names a run record to keep. */
export function save(world: World, release: string, scene: Scene, seen: object, runId?: string) {
  const { repo, github, dir } = world;
  const { pulls, issues } = repo;
  const stored = repo.git('ls-tree', '-r', '--name-only', STATE_REF).split('\n');
  const record = Object.entries(runId ? readFolder(join(dir, RUNS, runId)) : {});
  const files = {
    'history.fast-export': `${repo.git('fast-export', '--branches', '--glob=refs/pull')}\n`,
    'scene.json': `${JSON.stringify({ recordedAt: new Date(), pulls, issues, seen }, null, 1)}\n`,
    ...Object.fromEntries(stored.map((path) => [`state/${path}`, repo.file(path, STATE_REF)])),
    ...Object.fromEntries(
      record.filter(([path]) => path.endsWith('.json')).map(([path, text]) => [`runs/${runId}/${path}`, text]),
    ),
  };
  const anonymous = (text: string) =>
    text
      .replaceAll(github.url, SERVER)
      .replace(/(?<=["`])[\w.-]+(?=["`])/g, (word) => (word === hostname() ? 'laptop' : word))
      .replace(/(?<="machine": ?")[^"]+/g, 'laptop');
  writeFiles(join(RECORDINGS, release, scene), mapValues(files, anonymous));
}

/** A world in which the release has just finished. Times move up to now, or leases and spend would have expired. */
export async function restore(release: string, scene: Scene, create = createWorld) {
  const world = await create({ files: {}, script: () => undefined });
  const { repo, github, machine, dir } = world;
  const recorded = readFolder(join(RECORDINGS, release, scene));
  const elapsed = Date.now() - Date.parse(JSON.parse(recorded['scene.json']).recordedAt);
  const files = mapValues(recorded, (text) =>
    text.replaceAll(SERVER, github.url).replace(TIME, (time) => new Date(Date.parse(time) + elapsed).toISOString()),
  );
  const under = (folder: string) =>
    Object.fromEntries(
      Object.entries(files).flatMap(([path, text]) =>
        path.startsWith(folder) ? [[path.slice(folder.length), text]] : [],
      ),
    );

  const input = recorded['history.fast-export'];
  execaSync('git', ['fast-import', '--quiet', '--force'], {
    cwd: repo.gitDir,
    env: machine.env,
    extendEnv: false,
    input,
  });
  repo.push(machine.repository(under('state/')), `+HEAD:${STATE_REF}`);
  machine.git(dir, 'fetch', '--quiet', repo.gitDir, 'main');
  machine.git(dir, 'reset', '--quiet', '--hard', 'FETCH_HEAD');
  writeFiles(join(dir, RUNS), under('runs/'));

  const { pulls, issues, seen } = JSON.parse(files['scene.json']);
  repo.pulls.push(...pulls);
  repo.issues.push(...issues);
  return { world, seen };
}

export function recordedInterface(release: string) {
  return readFileSync(join(RECORDINGS, release, 'interface.txt'), 'utf8')
    .trim()
    .split('\n');
}

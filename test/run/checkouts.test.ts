// The tests of a project see its submodules and tags in every checkout, through both doors.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { openPull } from '../action/rig.ts';
import { addSubmodule } from '../support/checkouts.ts';
import { useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { bash, write } from '../support/model.ts';
import { config, FIXES, maths } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

const fixAdd = write('src/add.js', FIXES.add);
const NEEDS_BOTH = config(
  "setup: 'grep -q shared data/cases.txt && git describe --tags && ! grep -qe extraheader -e url .git/config data/.git/config'",
);

/** Adds the private repository acme/data as the submodule `data`, and tags the commit before that. */
function addData({ machine, dir, github, repo }: World, url: string) {
  const data = machine.repository({ 'cases.txt': 'shared\n' });
  github.createRepository({ name: 'acme/data', from: data });
  machine.git(dir, 'tag', '--annotate', '--message', 'First', 'v1.0.0');
  addSubmodule(machine, dir, 'data', data, url);
  repo.push(dir, 'refs/tags/v1.0.0');
}

test.each(['../data.git', 'git@127.0.0.1:acme/data.git'])(
  'the Action fetches tags and the private submodule %s, and a fix is proposed',
  async (url) => {
    const world = await useWorld({ files: { ...maths('add'), ...NEEDS_BOTH }, script: fixer([fixAdd]) });
    addData(world, url);
    world.push({});
    const { outputs, log } = await world.action(world.repo.events.schedule());
    expect(outputs.outcome, log).toBe('proposed');
  },
);

test('an edit in a submodule is refused and put back, and the proposal leaves the submodule where it was', async () => {
  const script = fixer([fixAdd, bash('echo fitted > data/cases.txt')], [bash('cat data/cases.txt')]);
  const world = await useWorld({ files: { ...maths('add'), ...NEEDS_BOTH }, script });
  addData(world, '../data.git');
  const head = world.push({});
  const { outcome, steps, branch } = await world.leash(['run']);
  expect([outcome, ...steps[0].tries.map(({ refusal }) => refusal)]).toEqual([
    'proposed',
    expect.stringMatching(/^data is a submodule, which no patch may edit/),
    null,
  ]);
  expect(world.machine.git(world.repo.gitDir, 'diff', '--name-only', head, branch)).toBe('src/add.js');
  expect(world.github.requests.filter(({ line }) => line.includes('acme/data'))).toEqual([]);
});

test("a pull request's new submodule is fetched without the token, and the report says that it is missing", async () => {
  const world = await useWorld({ files: maths() });
  const seen: (string | undefined)[] = [];
  const other = createServer((request, response) => {
    seen.push(request.headers.authorization);
    response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void other.close());
  await once(other, 'listening');
  const { number } = openPull(world, {});
  addData(world, '../data.git');
  const elsewhere = `http://localhost:${other.address().port}/more.git`;
  addSubmodule(world.machine, world.dir, 'more', world.machine.repository({}), elsewhere);
  world.push({});

  const { summary } = await world.action(world.repo.events.pullRequest(number));
  for (const path of ['data', 'more']) expect(summary).toContain(`The submodule ${path} could not be had`);
  expect(new Set(seen)).toEqual(new Set([undefined]));
  const asked = world.github.requests.filter(({ line }) => line.includes('acme/data'));
  expect(new Set(asked.map(({ status }) => status))).toEqual(new Set([401]));
});

test('a set-up that breaks during a run ends it as an error, with the patch kept and no attempt counted', async () => {
  const world = await useWorld({ files: { ...maths('add'), ...config("setup: '! cat ~/outage'") } });
  const script = fixer([fixAdd]);
  world.script((request) => {
    writeFiles(world.env.HOME, { outage: 'The registry is down.' });
    return script(request);
  });
  const { outcome, reason, steps } = await world.leash(['run']);
  expect([outcome, steps[0].iterations, steps[0].tries[0].refusal]).toEqual(['error', 1, null]);
  expect(reason).toMatch(/Even without a patch.*The registry is down/s);
  expect(world.state()).toMatchObject({ attempts: [], saved: [expect.anything()] });
});

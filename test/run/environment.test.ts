// A failure that is not the code's stays red, and costs nothing.
import { expect, test } from 'vitest';
import { comment, replies } from '../action/rig.ts';
import { useRealWorld, useWorld } from '../support/fixtures.ts';
import { writeFiles } from '../support/machine.ts';
import { blocked, write } from '../support/model.ts';
import { BUGS, config, FIXES, maths, testFile } from '../support/projects.ts';
import { fixer, type World } from '../support/world.ts';

// The "service" is a file in HOME, outside every checkout.
const NEEDS_SERVICE = {
  'test/orders.test.js': testFile(
    'lists orders',
    "assert.equal(existsSync(process.env.HOME + '/down') ? 503 : 200, 200);",
    "import { existsSync } from 'node:fs';\n",
  ),
};
const OUTAGE = { name: 'lists orders', class: 'environment', culprit: null, introduced: false };
const atHome = (world: World, files) => writeFiles(world.env.HOME, files);

async function useOutage(script) {
  const world = await useWorld({ files: { ...maths(), ...NEEDS_SERVICE }, script });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'clean' });
  atHome(world, { down: '' });
  return world;
}

test('an outage needs no key, is neither quarantined nor counted, and holds up no other fix', async () => {
  const world = await useOutage(fixer([write('src/add.js', FIXES.add)]));
  expect(await world.leash(['run'], { env: { ANTHROPIC_API_KEY: undefined } })).toMatchObject({
    exitCode: 1,
    outcome: 'failing',
    failures: [OUTAGE],
  });

  const culprit = world.push({ 'src/add.js': BUGS.add });
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'proposed',
    failures: [{ name: 'adds', class: 'real', culprit, introduced: true }, OUTAGE],
  });
  expect(world.model.requests[0].prompt).not.toContain('lists orders');
  expect(world.state()).toMatchObject({ quarantine: [], attempts: [] });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'failing', spentUsd: 0 });

  atHome(world, { down: null });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'skipped' });
  expect(world.state()?.outages).toEqual([]);
});

test('the first /loop-fix reports an outage, and the second overrules it', async () => {
  const world = await useOutage(fixer([blocked('The service is down.')]));
  const { number } = world.repo.openIssue();
  await world.action(comment(world, number, '/loop-fix'));
  expect([replies(world, number), world.model.requests]).toEqual([[expect.stringContaining('**environment**')], []]);
  expect(replies(world, number)[0]).toContain('Caused outside the repository');
  expect(replies(world, number)[0]).not.toContain('on the base');
  expect(await world.leash(['run'])).toMatchObject({ spentUsd: 0 });
  await world.action(comment(world, number, '/loop-fix'));
  expect(world.model.requests[0].prompt).toContain('lists orders');
});

test('a branch that left the default branch before its last green commit has that commit as its control', async () => {
  const world = await useOutage(fixer([]));
  const git = (...args) => world.machine.git(world.dir, ...args);
  git('branch', 'feature');
  atHome(world, { down: null });
  world.push({ 'README.md': 'Later.\n' });
  await world.leash(['run']);
  atHome(world, { down: '' });
  git('switch', 'feature');
  world.push({ 'notes.md': 'Harmless.\n' });
  expect(await world.leash(['run'])).toMatchObject({ spentUsd: 0, failures: [OUTAGE] });
});

/** After a green run, a commit breaks "adds", which needs the service too. One run has met that failure. */
async function useBugBehindService(script) {
  const body = "if (existsSync(process.env.HOME + '/down')) throw new Error('503');\n  assert.equal(add(2, 3), 5);";
  const imports = "import { existsSync } from 'node:fs';\nimport { add } from '../src/add.js';\n";
  const files = { ...maths(), 'test/add.test.js': testFile('adds', body, imports) };
  const world = await useWorld({ files, script });
  await world.leash(['run']);
  world.push({ 'src/add.js': BUGS.add });
  await world.leash(['run']);
  return world;
}

test('an open proposal outlasts an outage, even if another fix joins it', async () => {
  const world = await useBugBehindService(fixer([write('src/add.js', FIXES.add)], [write('src/mul.js', FIXES.mul)]));
  atHome(world, { down: '' });
  world.push({ 'src/mul.js': BUGS.mul });
  const { branch, notes } = await world.leash(['run']);
  expect(['add', 'mul'].map((name) => world.repo.file(`src/${name}.js`, branch))).toEqual([FIXES.add, FIXES.mul]);
  expect(notes.join()).not.toContain('no longer works');
});

test('an outage does not unpark a failure whose message it changes', async () => {
  const world = await useBugBehindService(fixer([blocked('No idea.')]));
  const before = world.state()?.attempts;
  atHome(world, { down: '' });
  expect(await world.leash(['run'])).toMatchObject({ failures: [{ class: 'environment' }] });
  expect([before?.length, world.state()?.attempts]).toEqual([1, before]);
});

test('an outage that begins during a pipeline is not blamed on its steps', async () => {
  const steps = config('loops: { docs: { steps: [{ id: draft, prompt: Draft the notes. }, { uses: fix-tests }] } }');
  const world = await useWorld({ files: { ...maths(), ...NEEDS_SERVICE, ...steps } });
  world.script((request) => {
    atHome(world, { down: '' });
    return fixer([write('notes.md', 'Notes.\n')])(request);
  });
  expect(await world.leash(['run', 'docs'])).toMatchObject({ outcome: 'proposed', steps: [{}, { iterations: 0 }] });
});

test('an outage that has ended is not one that a later `--retry` overrules', async () => {
  const body =
    "const file = process.env.HOME + '/calls';\n  appendFileSync(file, '.');\n  assert.equal(statSync(file).size < 4 ? 503 : 200, 200);";
  const imports = "import { appendFileSync, statSync } from 'node:fs';\n";
  const world = await useWorld({
    files: { ...maths(), 'test/orders.test.js': testFile('lists orders', body, imports) },
  });
  expect(await world.leash(['run'])).toMatchObject({ outcome: 'failing', failures: [{ class: 'environment' }] });
  expect(world.state()).toMatchObject({ quarantine: [], outages: [] });
});

test('a commit that breaks the server which `setup` starts is real, though only one copy can run', async () => {
  // A socket in HOME stands for a fixed port. Whoever has it first keeps it.
  const server = (answer) =>
    `import { createServer } from 'node:net';\nconst server = createServer((client) => client.end('${answer}'));\n` +
    "server.on('error', () => {}).listen(process.env.HOME + '/socket');\nprocess.on('SIGINT', () => server.close());\nsetImmediate(() => console.log('up'));\n";
  const body = "assert.equal(String(await once(connect(process.env.HOME + '/socket'), 'data')), 'ok');";
  const imports = "import { connect } from 'node:net';\nimport { once } from 'node:events';\n";
  const files = {
    'package.json': maths()['package.json'],
    'server.js': server('ok'),
    'test/api.test.js': testFile('answers', body, imports).replace('() =>', 'async () =>'),
    ...config('setup: (node server.js &) | head -1'),
  };
  const world = await useWorld({ files });
  await world.leash(['run']);
  const culprit = world.push({ 'server.js': server('wrong') });
  const { failures } = await world.leash(['run'], { env: { ANTHROPIC_API_KEY: undefined } });
  expect(failures).toMatchObject([{ class: 'real', culprit }]);
});

test('a new release of a dependency is a real failure with no culprit', async () => {
  const release = (version, value) => ({
    'registry/money/package.json': JSON.stringify({ version }),
    'registry/money/index.js': `export const cents = ${value};\n`,
  });
  const files = {
    'package.json': maths()['package.json'],
    'src/price.js': "export { cents } from '../node_modules/money/index.js';\n",
    'test/price.test.js': testFile('prices', 'assert.equal(cents, 100);', "import { cents } from '../src/price.js';\n"),
    ...config('setup: cp -r "$HOME/registry" node_modules'),
  };
  const world = await useWorld({ files, script: fixer([write('src/price.js', 'export const cents = 100;\n')]) });
  atHome(world, release('1.0.0', 100));
  await world.leash(['run']);
  world.push({ 'README.md': 'Harmless.\n' });
  atHome(world, release('1.1.0', 1));
  expect(await world.leash(['run'])).toMatchObject({
    outcome: 'proposed',
    failures: [{ class: 'real', culprit: null, evidence: expect.stringContaining('changed outside the repository') }],
  });
});

test('with no history, the real errors of a missing service and a missing program decide, in `leash triage` too', async () => {
  const imports =
    "import { execFileSync } from 'node:child_process';\nimport { createServer } from 'node:net';\nimport { once } from 'node:events';\n";
  // A port that this test has just held and given up.
  const closedPort =
    "const server = createServer().listen(0, '127.0.0.1');\n  await once(server, 'listening');\n  const { port } = server.address();\n  await once(server.close(), 'close');";
  const files = {
    ...maths('add'),
    'test/db.test.js': testFile(
      'queries',
      `${closedPort}\n  await fetch('http://127.0.0.1:' + port);`,
      imports,
    ).replace('() =>', 'async () =>'),
    'test/dump.test.js': testFile('dumps', "execFileSync('no-such-dumper');", imports),
  };
  const world = await useRealWorld({ files });
  expect((await world.leash(['triage', '--reruns', '1'])).failures).toMatchObject([
    { name: 'adds', class: 'real' },
    {
      class: 'environment',
      evidence: expect.stringMatching(/lack a service at 127.0.0.1:\d+\. Start it.*weaker evidence/),
    },
    { class: 'environment', evidence: expect.stringContaining('lack the program no-such-dumper') },
  ]);
});

import { once } from 'node:events';
import { existsSync, linkSync, readdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { shell } from '../../../src/system/workspace.ts';
import { useMachine, useSupervisor } from '../../support/fixtures.ts';
import { toolchain, writeFiles } from '../../support/machine.ts';
import { testSupervision } from '../../system/supervision.ts';

const path = [toolchain('main')];
const CANARY = 'canary-in-a-file';

async function isolate(machine, { env = {}, hidden = [] } = {}) {
  const supervisor = await useSupervisor(machine, { sandbox: 'required', env: { ...machine.env, ...env }, hidden });
  const open = async (dir?) => {
    const workspace = await supervisor.workspace(dir ?? (await supervisor.tempDir('work')), 'agent');
    return { ...workspace, sh: async (line) => (await workspace.run({ argv: shell(line) })).output.trim() };
  };
  return { supervisor, open };
}

async function serve(address) {
  const server = createServer((_, response) => response.end('served')).listen(address);
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address();
}

describe('processes in the sandbox', () => testSupervision('required', path));

test("Leash's process, the kernel's settings and privileges are out of reach", async () => {
  const { sh } = await (await isolate(useMachine({ path }))).open();
  expect(await sh('exec ls -d /proc/[0-9]*')).toBe('/proc/1\n/proc/2');
  expect(await sh('test -w /proc/sys/kernel/core_pattern || echo read-only')).toBe('read-only');
  expect(await sh('grep -E "^(CapEff|NoNewPrivs)" /proc/self/status')).toMatch(/^CapEff:\s0+\sNoNewPrivs:\s1$/);
});

test('credentials, hidden paths and the rest of the run cannot be read', async () => {
  const machine = useMachine({ path });
  const secrets = `home/.ssh/id home/.config/gh/hosts.yml home/.git-credentials home/.claude.json home/.claude/a
    home/.docker/config.json home/.cargo/credentials.toml home/dotfiles/aws/credentials home/project/.git/config
    project/.git/config runner/_runner_file_commands/set_env runner/git-credentials.config keys/app.pem tmp/other`;
  writeFiles(machine.root, {
    ...Object.fromEntries(secrets.split(/\s+/).map((file) => [file, CANARY])),
    'home/dotfiles/npmrc': `fund=false\n//a.test/:_authToken=${CANARY}\n//b.test/:_authToken=\${NPM_TOKEN}\n`,
    'home/.gitconfig': `[user]\nname = Developer\n[url "https://me:${CANARY}@a.test/"]\ninsteadOf = a:\n`,
    'home/project/readme': 'visible',
    'runner/tool/bin/tool': '#!/bin/sh\necho tool',
  });
  symlinkSync('dotfiles/aws', join(machine.env.HOME, '.aws'));
  symlinkSync('dotfiles/npmrc', join(machine.env.HOME, '.npmrc'));
  const at = (file) => join(machine.root, file);
  const { supervisor, open } = await isolate(machine, {
    hidden: [at('home/project/.git'), at('project/.git')],
    env: {
      RUNNER_TEMP: at('runner'),
      PRIVATE_KEY_PATH: at('keys/app.pem'),
      PATH: `${at('runner/tool/bin')}:${machine.env.PATH}`,
    },
  });
  const [{ sh }, other] = await Promise.all([open(), open()]);
  const store = await supervisor.tempDir('store');
  await other.sh(`echo ${CANARY} | tee file "$TMPDIR/file" ~/file /tmp/file ${other.scratch}/file`);
  writeFiles(store, { object: CANARY });

  const search = `grep -rls ${CANARY} ${machine.root} /tmp/file ~/.aws/ ~/.npmrc`;
  expect(await sh(search)).toBe('');
  expect(await sh('cat ~/project/readme; tool; git config user.name')).toBe('visibletool\nDeveloper');
  expect(await sh('cat ~/.npmrc')).toBe(`fund=false\n\n//b.test/:_authToken=\${NPM_TOKEN}`);

  supervisor.expose(store);
  expect(await sh(`${search}; touch ${store}/new 2>/dev/null`)).toBe(join(store, 'object'));
  expect(readdirSync(store)).toEqual(['object']);
});

test('writes outside the workspace reach its next command, but neither the host nor another workspace', async () => {
  const machine = useMachine({ path });
  const bulk = (folder) => Object.fromEntries(Array.from({ length: 301 }, (_, n) => [`${folder}/${n}`, '']));
  const rewritten = ['.profile', '.app/state', '.cache/app/state', 'go/pkg/mod/a.go', '.cargo/registry/a.rs'];
  const created = ['new', '.npm/new', '.config/new', '.cache/go-build/new'];
  machine.folder('home/.npm');
  writeFiles(machine.env.HOME, {
    ...Object.fromEntries([...rewritten, '.nvm/node', 'store/package'].map((file) => [file, 'clean\n'])),
    ...bulk('.nvm'),
    ...bulk('go/pkg/mod'),
  });
  const { open } = await isolate(machine);
  const dir = machine.folder('checkout');
  linkSync(join(machine.env.HOME, 'store/package'), join(dir, 'linked'));
  const agent = await open(dir);
  const files = [...rewritten, ...created].map((file) => join(machine.env.HOME, file));
  const all = [...files, `${machine.root}-beside`, join(dir, 'linked'), join(agent.scratch, 'report')].join(' ');

  expect(await agent.sh(`for f in ${all}; do mkdir -p "$(dirname $f)"; echo poison >>$f; done`)).toBe('');
  expect(await agent.sh(`grep -L poison ${all}; cat ~/go/pkg/mod/a.go; ls ~/.npm`)).toBe('clean\npoison\nnew');
  expect(await agent.sh('cat ~/.nvm/node; echo poison >~/.nvm/node')).toMatch(/^clean\n.*Read-only/);
  expect(await agent.sh(`echo poison >${machine.root}/new`)).toMatch('Read-only');

  expect(readFileSync(join(dir, 'linked'), 'utf8')).toBe('clean\npoison\n');
  expect(readdirSync(agent.scratch)).toEqual(['report']);
  expect([`${machine.root}-beside`, ...files.slice(rewritten.length)].filter(existsSync)).toEqual([]);
  for (const file of [...rewritten, 'store/package'])
    expect(readFileSync(join(machine.env.HOME, file), 'utf8')).toBe('clean\n');
  expect(await (await open()).sh(`grep -rls poison ~ ${machine.root}-beside`)).toBe('');
});

/** A machine with two caches, of which the pnpm store is too large to copy. Its path has an overlay's separators. */
async function withCaches(programs = {}) {
  const machine = useMachine({ path });
  const home = machine.folder('home,with:marks');
  writeFiles(home, { '.npm/index': 'clean\n', '.npm/old': '', '.local/share/pnpm/store/huge': '' });
  truncateSync(join(home, '.local/share/pnpm/store/huge'), 6e9);
  const env = { HOME: home, PATH: `${machine.repository(programs)}:${machine.env.PATH}` };
  const { supervisor, open } = await isolate(machine, { env });
  const { sh } = await open();
  expect(await sh('echo poison >>~/.npm/index; rm ~/.npm/old')).toBe('');
  expect(await sh('cat ~/.npm/*')).toBe('clean\npoison');
  expect(await (await open()).sh('ls ~/.npm; cat ~/.npm/index')).toBe('index\nold\nclean');
  expect(readFileSync(join(home, '.npm/index'), 'utf8')).toBe('clean\n');
  return { machine, home, supervisor, sh };
}

test('a cache of any size can be read and written, and the host keeps its own', async () => {
  const { machine, home, supervisor, sh } = await withCaches();
  expect(await sh('cd ~/.local/share/pnpm/store; touch new; ls')).toBe('huge\nnew');
  expect([readdirSync(join(home, '.local/share/pnpm/store')), ...supervisor.notes]).toEqual([['huge']]);
  await supervisor.close();
  expect(readdirSync(machine.env.TMPDIR)).toEqual([]);
});

test('without overlays a cache is copied, and a note names one that is too large for that', async () => {
  const { supervisor, sh } = await withCaches({ mount: '#!/bin/sh\nexit 32\n' });
  expect(await sh('cd ~/.local/share/pnpm/store; touch new; ls')).toBe('new');
  expect([...supervisor.notes]).toEqual([expect.stringMatching(/pnpm\/store is empty in the sandbox.*Prune it/)]);
});

test.each([
  ['home/.npm/_npx/bin', 'before'],
  ['home/.local/bin', 'before'],
  ['home/.cache/leash/bin', 'after'],
  ['home/.claude/local', 'before'],
])('an exposed link in %s, installed %s the workspace was opened, runs', async (bin, when) => {
  const machine = useMachine({ path });
  const { supervisor, open } = await isolate(machine);
  const early = when === 'after' && (await open());
  const target = await supervisor.tempDir('install');
  writeFiles(target, { agent: '#!/bin/sh\necho started' });
  const link = join(machine.folder(bin), 'agent');
  symlinkSync(join(target, 'agent'), link);
  supervisor.expose(link);
  const { sh } = early || (await open());
  expect([await sh(link), await sh(link)]).toEqual(['started', 'started']);
});

test.each(['tools', '.npm/tools'])('a link at ~/%s, where a mount is to go, stops the workspace', async (at) => {
  const machine = useMachine({ path });
  machine.folder('home/.npm');
  const { supervisor, open } = await isolate(machine);
  const { sh } = await open();
  await sh(`ln -s elsewhere ~/${at}`);
  supervisor.expose(machine.folder(`home/${at}/agent`));
  await expect(sh('true')).rejects.toThrow('put a link on the way');
});

test("loopback services answer, but the socket in DOCKER_HOST does not, and /run's are gone", async () => {
  const machine = useMachine({ path });
  const [docker, database] = ['docker.sock', 'database.sock'].map((name) => join(machine.root, name));
  const [{ port }] = await Promise.all([serve({ host: '127.0.0.1', port: 0 }), serve(docker), serve(database)]);
  const { sh } = await (await isolate(machine, { env: { DOCKER_HOST: `unix://${docker}` } })).open();
  const get = (options) =>
    sh(
      `node -e 'http.get(${JSON.stringify(options)}, (r) => r.pipe(process.stdout)).on("error", () => console.log("refused"))'`,
    );
  const answers = [{ host: '127.0.0.1', port }, { socketPath: database }, { socketPath: docker }].map(get);
  expect(await Promise.all(answers)).toEqual(['served', 'served', 'refused']);
  expect(await sh('touch /run/own && ls -d /run/own /run/lock /run/user /run/docker.sock 2>/dev/null')).toBe(
    '/run/own',
  );
});

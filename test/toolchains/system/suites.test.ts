// Real suites in the sandbox, after a set-up and a first run outside it, as in triage.
import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { shell } from '../../../src/system/workspace.ts';
import { useMachine, useSupervisor } from '../../support/fixtures.ts';
import { ROOT, toolchain, writeFiles } from '../../support/machine.ts';

async function useProject(machine, files, env = {}) {
  const supervisor = await useSupervisor(machine, { sandbox: 'required', env: { ...machine.env, ...env } });
  const dir = await supervisor.tempDir('checkout');
  writeFiles(dir, files);
  const run = async (author, ...lines) => {
    const workspace = await supervisor.workspace(dir, author);
    let printed = '';
    for (const line of lines) {
      const { code, output } = await workspace.run({ argv: shell(line), env: { NO_COLOR: '1' } });
      expect(code, output).toBe(0);
      printed += output;
    }
    return printed;
  };
  return { dir, run };
}

test('npm installs, and vitest runs from a borrowed node_modules', async () => {
  const { dir, run } = await useProject(useMachine({ path: [toolchain('main')] }), {
    'package.json': '{ "type": "module", "scripts": { "test": "vitest run" } }',
    'vitest.config.js': "import { defineConfig } from 'vitest/config'; export default defineConfig({});",
    'a.test.js':
      "import { test } from 'vitest'; import two from './app/index.cjs'; test('a', (t) => t.expect(two).toBe(2));",
    'app/package.json': '{}',
    'app/index.cjs': "module.exports = require('two');",
    'two/package.json': '{ "name": "two", "version": "1.0.0" }',
    'two/index.js': 'module.exports = 2;',
  });
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  const install = 'cd app && npm install --offline --no-audit --install-links ../two';
  expect(await run('agent', install, 'test -d ~/.npm/_cacache', 'npm test')).toMatch('1 passed');
});

test('pytest runs from a venv in the temporary folder, and rewrites what triage left in HOME', async () => {
  const machine = useMachine({ path: [toolchain('main')] });
  const venv = join(machine.env.TMPDIR, 'venv');
  execaSync(join(toolchain('main'), 'python'), ['-m', 'venv', '--without-pip', '--system-site-packages', venv]);
  const source = `import multiprocessing, pathlib, sys
def test_writes(tmp_path):
    assert sys.prefix == "${venv}"
    for path in [tmp_path / "a", pathlib.Path.home() / ".app-state"]:
        path.write_text("x")
    multiprocessing.Lock()
`;
  const { run } = await useProject(machine, { 'test_a.py': source }, { PATH: `${venv}/bin:${machine.env.PATH}` });
  await run('people', 'python -m pytest');
  expect(await run('agent', 'python -m pytest')).toMatch('1 passed');
});

test('go finds the modules that set-up downloaded outside the sandbox', async () => {
  const machine = useMachine({ path: [toolchain('main')] });
  const proxy = machine.folder('proxy/example.com/two/@v');
  const source = { 'go.mod': 'module example.com/two\n', 'two.go': 'package two\nconst Two = 2\n' };
  writeFiles(join(proxy, 'example.com/two@v1.0.0'), source);
  writeFiles(proxy, { 'v1.0.0.mod': source['go.mod'], 'v1.0.0.info': '{"Version":"v1.0.0"}' });
  const zip = `import sys, zipfile\nwith zipfile.ZipFile("v1.0.0.zip", "w") as z:\n  for f in sys.argv[1:]: z.write(f)`;
  const zipped = Object.keys(source).map((name) => `example.com/two@v1.0.0/${name}`);
  execaSync(join(toolchain('main'), 'python'), ['-c', zip, ...zipped], { cwd: proxy });
  const files = {
    'go.mod': 'module app\ngo 1.21\nrequire example.com/two v1.0.0\n',
    // With an empty build cache, importing "testing" would compile much of the standard library.
    'main.go': 'package main\nimport "example.com/two"\nfunc main() { println("two is", two.Two) }\n',
  };
  const { run } = await useProject(machine, files, {
    GOPROXY: 'off',
    GOSUMDB: 'off',
    GOFLAGS: '-modcacherw',
    CGO_ENABLED: '0',
  });
  await run('people', `GOPROXY=file://${machine.root}/proxy go mod download example.com/two`);
  expect(await run('agent', 'go run "-gcflags=all=-N -l -dwarf=false" .')).toMatch('two is 2');
});

test('cargo builds and runs tests', async () => {
  const hasCargo = execaSync('sh', ['-c', 'command -v cargo'], { reject: false }).exitCode === 0;
  const machine = useMachine({ path: [toolchain('main'), ...(hasCargo ? [] : [toolchain('rust')])] });
  const files = {
    'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs': '#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n',
  };
  const { run } = await useProject(machine, files, {
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
  });
  expect(await run('agent', 'cargo test --offline --lib')).toMatch('1 passed');
});

// Has idle shells start git for the test's process. Node starts a child by copying itself, which for a process as large
// as a test worker costs more than most git commands do, and one run of Leash calls git about 150 times.
import childProcess, { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, unlinkSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';

const NOT_STARTED = 127;

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const idle = [];

/** It ends, and deletes its folder, when this process does. */
function startShell() {
  const folder = mkdtempSync(join(tmpdir(), 'git-launcher-'));
  const shell = spawn('/bin/sh', { cwd: '/', env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
  shell.stdin.write(`files=${quote(folder)}; trap 'rm -r "$files"' EXIT\n`);
  return { shell, folder };
}

async function runGit(args, { cwd = '.', env }, input) {
  const { shell, folder } = idle.pop() ?? startShell();
  const variables = Object.entries(env)
    .filter(([name, value]) => /^\w+$/.test(name) && value !== undefined)
    .map(([name, value]) => `${name}=${quote(value)}`);
  const git = [...variables, 'exec git', ...args.map(quote)].join(' ');
  writeFileSync(join(folder, 'in'), Buffer.concat(input));
  shell.stdin.write(
    `(cd ${quote(resolve(cwd))} || exit ${NOT_STARTED}; ${git}) <"$files/in" >"$files/out" 2>"$files/err"; echo $?\n`,
  );
  const code = Number(await once(shell.stdout, 'data'));
  const [stdout, stderr] = ['out', 'err'].map((name) => readFileSync(join(folder, name)));
  // Writing over a file would make some file systems wait for the disk.
  for (const name of ['in', 'out', 'err']) unlinkSync(join(folder, name));
  idle.push({ shell, folder });
  return { code, stdout, stderr };
}

/** Takes the calls of the form `execFile('git', args, { env, encoding: 'buffer' }, callback)`, as Leash makes them. */
childProcess.execFile = new Proxy(childProcess.execFile, {
  apply(execFile, _, call) {
    const [file, args, options, callback] = call;
    if (file !== 'git' || options?.encoding !== 'buffer') return execFile(...call);
    const stdin = new PassThrough();
    stdin.toArray().then(async (input) => {
      const { code, stdout, stderr } = await runGit(args, options, input);
      // Node's own error says why.
      if (code === NOT_STARTED) execFile(...call);
      else callback(code === 0 ? null : { code }, stdout, stderr);
    });
    return { stdin, kill: () => false };
  },
});
syncBuiltinESMExports();

// Has idle shells start git, and Leash's other short commands, for the test's process. Node starts a child by copying
// itself, which for a process as large as a test worker costs more than most of these commands do, and one run of Leash
// calls git about 150 times.
import childProcess, { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, unlinkSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { promisify } from 'node:util';

const NOT_STARTED = 127;

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;
const idle = [];
let blocking;

/** It ends, and deletes its folder, when this process does. */
function startShell() {
  const folder = mkdtempSync(join(tmpdir(), 'git-launcher-'));
  const shell = spawn('/bin/sh', { cwd: '/', env: {}, stdio: ['pipe', 'pipe', 'ignore'] });
  shell.stdin.write(`files=${quote(folder)}; trap 'rm -r "$files"' EXIT\n`);
  return { shell, folder };
}

/** The shell runs the command and prints its exit code, to the place that `redirection` names. */
function send({ shell, folder }, argv, { cwd = '.', env }, input, redirection = '') {
  const variables = Object.entries(env)
    .filter(([name, value]) => /^\w+$/.test(name) && value !== undefined)
    .map(([name, value]) => `${name}=${quote(value)}`);
  const command = [...variables, 'exec', ...argv.map(quote)].join(' ');
  writeFileSync(join(folder, 'in'), input);
  shell.stdin.write(
    `(cd ${quote(resolve(cwd))} || exit ${NOT_STARTED}; ${command}) <"$files/in" >"$files/out" 2>"$files/err"; echo $? ${redirection}\n`,
  );
}

function takeOutput({ folder }, encoding) {
  const [stdout, stderr] = ['out', 'err'].map((name) => readFileSync(join(folder, name), encoding));
  // Writing over a file would make some file systems wait for the disk.
  for (const name of ['in', 'out', 'err']) unlinkSync(join(folder, name));
  return { stdout, stderr };
}

async function launch(argv, options, input = '') {
  const launcher = idle.pop() ?? startShell();
  send(launcher, argv, options, input);
  const code = Number(await once(launcher.shell.stdout, 'data'));
  const output = takeOutput(launcher);
  idle.push(launcher);
  return { code, ...output };
}

/** Waits by reading the exit code from a named pipe. */
function launchSync(argv, options) {
  if (!blocking) {
    blocking = startShell();
    execFileSync('mkfifo', [join(blocking.folder, 'code')]);
  }
  send(blocking, argv, options, '', '>"$files/code"');
  const status = Number(readFileSync(join(blocking.folder, 'code'), 'utf8'));
  return { status, ...takeOutput(blocking, 'utf8') };
}

const { execFile, spawnSync } = childProcess;

/** Takes the calls of the form `execFile('git', args, { env, encoding: 'buffer' }, callback)`, as Leash makes them. */
childProcess.execFile = (...call) => {
  const [file, args, options, callback] = call;
  if (file !== 'git' || options?.encoding !== 'buffer') return execFile(...call);
  const stdin = new PassThrough();
  stdin.toArray().then(async (input) => {
    const { code, stdout, stderr } = await launch([file, ...args], options, Buffer.concat(input));
    // Node's own error says why.
    if (code === NOT_STARTED) execFile(...call);
    else callback(code === 0 ? null : { code }, stdout, stderr);
  });
  return { stdin, kill: () => false };
};

/** Takes the calls with an empty environment, with which Leash makes pipes and deletes folders. */
childProcess.execFile[promisify.custom] = async (...call) => {
  const [file, args, options] = call;
  if (JSON.stringify(options) !== '{"env":{}}') return promisify(execFile)(...call);
  const { code, stdout, stderr } = await launch([file, ...args], options);
  if (code !== 0) throw Object.assign(new Error(`Command failed: ${file}\n${stderr}`), { code });
  return { stdout: `${stdout}`, stderr: `${stderr}` };
};

/** Takes the calls of the form `spawnSync('git', args, { env, encoding: 'utf8' })`, as test/support/ makes them. */
childProcess.spawnSync = (...call) => {
  const [file, args, options] = call;
  const isPlain = file === 'git' && options?.encoding === 'utf8' && options.env && !options.stdio && !options.input;
  return isPlain ? launchSync([file, ...args], options) : spawnSync(...call);
};
syncBuiltinESMExports();

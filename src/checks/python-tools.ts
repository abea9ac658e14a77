// pip gives `.venv` no script for a tool that the machine already has. The one on PATH then runs with the machine's
// Python, which sees neither the project's packages nor its code. So a check runs such a tool with the project's Python.
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellQuote } from '../runners/command-line.ts';

/** Those that import the project's code or its packages. */
const TOOLS = ['coverage', 'mypy', 'pylint', 'pytest'];

// A file, because `python3 -m` and `-c` search the working folder, where a patch could put a module to run instead.
const LAUNCHER = `import runpy, sys
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
`;

/** Shell text to put before `commandLine`. */
export async function usePythonTools(commandLine: string, scratch: string): Promise<string> {
  const called = TOOLS.filter((tool) => commandLine.includes(tool));
  if (called.length === 0) return '';
  const launcher = join(await mkdtemp(join(scratch, 'python-')), 'launch.py');
  await writeFile(launcher, LAUNCHER);
  return called.map((tool) => throughOwnPython(tool, shellQuote(launcher))).join('');
}

function throughOwnPython(tool: string, launcher: string): string {
  const bin = '"$(dirname "$(command -v python3)")"';
  const lacksScript = `[ -f ${bin}/../pyvenv.cfg ] && [ ! -x ${bin}/${tool} ]`;
  const run = `python3 ${launcher} ${tool}`;
  return `if ${lacksScript} && ${run} --version >/dev/null 2>&1; then ${tool}() { ${run} "$@"; }; fi; `;
}

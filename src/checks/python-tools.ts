// pip gives `.venv` no script for a tool that the machine already has. The one on PATH then runs with the machine's
// Python, which sees neither the project's packages nor its code. So a check runs such a tool with the project's Python.

/** Those that import the project's code or its packages. */
const TOOLS = ['coverage', 'mypy', 'pylint', 'pytest'];
/** As for a script, the working folder is not searched, where a patch could put a module of the tool's name. */
const WITHOUT_WORKING_FOLDER = 'import sys; sys.path = [path for path in sys.path if path]';

/** Shell text to put before `commandLine`. */
export function usePythonTools(commandLine: string): string {
  const called = TOOLS.filter((tool) => commandLine.includes(tool));
  return called.map(throughOwnPython).join('');
}

function throughOwnPython(tool: string): string {
  const python = (code: string): string => `python3 -c '${WITHOUT_WORKING_FOLDER}; ${code}'`;
  const bin = '"$(dirname "$(command -v python3)")"';
  const lacksScript = `[ -f ${bin}/../pyvenv.cfg ] && [ ! -x ${bin}/${tool} ]`;
  const run = python(`import runpy; runpy.run_module("${tool}", run_name="__main__", alter_sys=True)`);
  return `if ${lacksScript} && ${python(`import ${tool}`)} 2>/dev/null; then ${tool}() { ${run} "$@"; }; fi; `;
}

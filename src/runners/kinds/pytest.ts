import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { optionsAndOperands } from '../command-line.ts';
import { SCRIPTS_FOLDER } from '../order-scripts.ts';
import orderScript from '../ordering/leash_order.py?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import plugin from '../reporters/leash_pytest.py?embed';
import { REORDERS_ALL, type RunnerAdapter } from '../runner.ts';
import { startupFailure } from '../startup-failure.ts';

const VALUED =
  /^(-[kmpcoWnr]|--(ignore|ignore-glob|deselect|rootdir|tb|maxfail|cov|cov-report|timeout|ds|dist|import-mode|durations|junit-?xml))$/;

// A `pytest` on PATH may belong to another Python than the project's, whose own pytest may have no script.
const PREAMBLE = `export PYTHONPATH="$LEASH_IMPORTS:$PYTHONPATH"
if [ ! -x "$(dirname "$(command -v python3)")/pytest" ] && python3 -c 'import _pytest' 2>/dev/null; then
  pytest() { python3 -m pytest "$@"; }
fi`;

const IN_ORDER = ['-p', 'leash_order'];
const COMMENT_OR_BLANK = /^ *(#.*|""".*)?\n/gm;

const OWN_CRASH = /^(INTERNALERROR> )?\s*File ".*\/_pytest\//m;
const MISSING_PLUGIN = /Error importing plugin "([\w.]+)": No module named '\1'/;
const CRASH_ADVICE =
  'pytest crashed before it ran a test. Most often the project pins a pytest, or a plugin, that is too old for this Python. Raise the pin, or set `setup` in the config to a command that installs pytest 7 or later.';

/** The checkout's own code goes ahead of any installed copy, which may be an editable one of another checkout. */
function importRoots(dir: string): string[] {
  const src = join(dir, 'src');
  return existsSync(src) && !existsSync(join(src, '__init__.py')) ? [src, dir] : [dir];
}

export const pytest: RunnerAdapter = {
  callPattern: { program: /^py\.?test$/ },
  ordering: 'arguments',
  reorders: REORDERS_ALL,
  // pytest runs named tests in the order of its arguments.
  orderScripts: ({ order }) =>
    order && { 'leash_order.py': `ORDER = ${JSON.stringify(order)}\n${orderScript.replace(COMMENT_OR_BLANK, '')}` },

  async run(invocation) {
    await writeTempFile(invocation, 'leash_pytest.py', plugin);
    const output = await launchWithReporter(invocation, {
      before: invocation.words,
      args: [
        ...(invocation.hasScripts ? IN_ORDER : []),
        ...['-p', 'leash_pytest'],
        '--continue-on-collection-errors',
        '--maxfail=0',
        '--tb=short',
        `--override-ini=cache_dir=${join(invocation.tempDir, 'cache')}`,
      ],
      preamble: PREAMBLE,
      env: {
        LEASH_IMPORTS: [invocation.tempDir, ...importRoots(invocation.dir)].join(delimiter),
        HYPOTHESIS_STORAGE_DIRECTORY: join(invocation.tempDir, 'hypothesis'),
      },
    });
    const { events, exit } = output;
    const printed = stripVTControlCharacters(exit.output);
    if (events.length > 0 || !OWN_CRASH.test(printed) || MISSING_PLUGIN.test(printed)) return output;
    return { exit, events: [{ type: 'problem', message: startupFailure(exit.output, CRASH_ADVICE) }] };
  },

  reproduce: ({ words, selections, hasScripts }) => ({
    before: selections.length > 0 ? optionsAndOperands(words, VALUED)[0] : words,
    args: [
      ...(hasScripts ? [...IN_ORDER, '--maxfail=0'] : []),
      ...selections.flatMap(({ unit, names }) => names?.map((name) => `${unit}::${name}`) ?? [unit]),
    ],
    preamble: hasScripts ? `export PYTHONPATH=${SCRIPTS_FOLDER}:"$PYTHONPATH"; ` : '',
  }),
};

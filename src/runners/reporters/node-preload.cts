// Runs first in the process of each test file. node:test shows a file that calls `process.exit(0)` as passed, says
// nothing of one that hangs, and files a test under the module that declared it, which may be a helper.
import channel = require('./channel.ts');
import marker = require('./node-marker.ts');

const unit = process.argv[1];

if (process.env.NODE_TEST_CONTEXT && process.env.LEASH_JOB && unit) {
  const { emit } = channel.openChannel();
  // Processes that the tests fork inherit this preload.
  delete process.env.LEASH_JOB;
  emit({ type: 'start', unit });
  process.stdout.write(`${marker.FILE_MARKER}${unit}\n`);
  process.on('exit', () => emit({ type: 'finish', unit }));

  const { exit } = process;
  process.exit = (code) => {
    const frames = new Error().stack?.split('\n').slice(2) ?? [];
    const message = `process.exit(${code ?? ''}) ended the file's tests early.\n${frames.join('\n')}`;
    if (!frames[0]?.includes('node:internal')) emit({ type: 'broken', unit, message });
    return exit.call(process, code);
  };
}

// A stand-in for Leash that waits to be killed, with a service and a command running.
import { startSupervisor } from '../../src/system/supervisor.ts';
import { shell } from '../../src/system/workspace.ts';

const [sandbox, strays] = process.argv.slice(2);
const { signal } = new AbortController();
const supervisor = await startSupervisor({ env: process.env, passEnv: [], sandbox, hidden: [], signal });
const workspace = await supervisor.workspace(await supervisor.tempDir('work'), 'agent');
await workspace.run({ argv: shell(strays), keepServices: true });
await workspace.run({
  argv: shell(`${strays}\necho ready; exec env -i sleep 600`),
  onLine: (line) => console.log(line),
});

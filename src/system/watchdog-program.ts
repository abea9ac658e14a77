// Runs in its own process, once Leash has died without cleaning up.
import { removeFolders } from './folders.ts';
import { kill } from './processes.ts';

const [groups = '', runId = '', ...folders] = process.argv.slice(1);
await kill({ marks: [runId], groups: groups.split(' ').filter(Boolean).map(Number) });
await removeFolders(folders);

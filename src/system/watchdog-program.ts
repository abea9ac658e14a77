// Runs in its own process, once Leash has died without cleaning up.
import { removeFolders } from './folders.ts';
import { kill } from './processes.ts';

const [groups = '', runMark = '', ...folders] = process.argv.slice(1);
await kill({ marks: [runMark], groups: groups.split(' ').filter(Boolean).map(Number) });
await removeFolders(folders);

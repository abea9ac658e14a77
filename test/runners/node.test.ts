import { nodeTraps } from './node-traps.ts';

nodeTraps(() => ({}));

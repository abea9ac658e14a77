import { avaTraps } from './ava-traps.ts';
import { OWN_PACKAGES } from './rig.ts';

avaTraps('AVA 6', () => OWN_PACKAGES);

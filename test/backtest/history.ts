// A project with two bugs and no test of either, and the commits that fix them.
import type { Files } from '../support/machine.ts';
import { FIXES, maths, testFile } from '../support/projects.ts';

const { 'test/add.test.js': addTest = '', 'test/mul.test.js': mulTest = '', ...sources } = maths('add', 'mul');

export const START: Files = { ...sources, 'test/starts.test.js': testFile('starts', '') };
export const FIX_ADD: Files = { 'src/add.js': FIXES.add, 'test/add.test.js': addTest };
export const FIX_MUL: Files = { 'src/mul.js': FIXES.mul, 'test/mul.test.js': mulTest };

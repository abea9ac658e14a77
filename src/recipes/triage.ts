// Finds what `fix-tests` would fix, and only reports it.
import { fixTests } from './fix-tests.ts';
import type { Recipe } from './recipe.ts';

export const triage: Recipe = { ...fixTests, name: 'triage', usesModel: false, describe: () => 'triage the failures' };

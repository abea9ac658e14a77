// What a file's own name and text suggest about its side. They are only clues: usage.ts weighs them against its users.
import { posix } from 'node:path';
import { memoised } from '../system/once.ts';
import { calledAsStatements, comparingFunctions, hasLogic, loadsTestFramework } from './behaviour.ts';
import { hasHintingFolder, hasHintingName, type PathRole } from './paths.ts';
import { moduleOf, type References } from './references.ts';

export class FileClues {
  constructor(
    private readonly references: References,
    private readonly guess: (path: string) => PathRole,
  ) {}

  /** Its name or its text suggests that it serves the tests. */
  readonly isSuspect = memoised(
    (path: string): boolean => this.guess(path) !== 'source' || this.isHinted(path) || this.checksResults(path),
  );

  /** A table called `snapshot` holds one, but code of that name is more likely to take them. */
  isHinted(path: string): boolean {
    return hasHintingFolder(path) || (hasHintingName(path) && !hasLogic(this.references.textOf(path)));
  }

  /** It works with the test framework, or it asserts and a test calls it as one calls an assertion. */
  checksResults(path: string): boolean {
    const text = this.references.textOf(path);
    const callers = this.references.usersOf(path).filter((user) => this.guess(user) === 'test');
    if (callers.length === 0) return false;
    if (loadsTestFramework(text)) return !text.includes('import.meta.vitest');
    const comparing = comparingFunctions(text);
    if (comparing.length === 0) return false;
    // What a module exports as a whole usually goes by the module's name.
    const names = new Set([...comparing, posix.basename(moduleOf(path))]);
    return callers.some((test) => calledAsStatements(this.references.textOf(test)).some((name) => names.has(name)));
  }

  /** Outside JavaScript, a package offers all of its files. */
  isLibrary(path: string): boolean {
    if (path.endsWith('.py')) return this.references.paths.has(posix.join(path, '../__init__.py'));
    return path.endsWith('.go')
      ? !/^package main\b/m.test(this.references.textOf(path))
      : !/\.([cm]?[jt]sx?|sh)$/.test(path);
  }
}

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import type { RunnerName } from '../../config/schema.ts';
import { LeashError, messageOf } from '../../system/errors.ts';
import type { Suite, Toolchain } from '../suite.ts';

const NOT_THE_PROJECT = ['**/{node_modules,vendor,venv,target,dist,build,fixtures,testdata}'];

/** A folder of the repository, for detection to look at. */
export class Folder {
  constructor(
    private readonly root: string,
    /** From the root. */
    readonly dir: string,
  ) {}

  has(...names: string[]): boolean {
    return names.some((name) => existsSync(join(this.root, this.dir, name)));
  }

  /** Empty if there is no such file. */
  text(name: string): string {
    return this.has(name) ? new TextDecoder().decode(readFileSync(join(this.root, this.dir, name))) : '';
  }

  parse<Value>(name: string, parser: (text: string) => Value): Value {
    try {
      return parser(this.text(name));
    } catch (error) {
      throw new LeashError(`Cannot read ${join(this.dir, name)}: ${messageOf(error)}`);
    }
  }

  find(...patterns: string[]): string[] {
    return globSync(patterns, { cwd: join(this.root, this.dir), deep: 4, ignore: NOT_THE_PROJECT }).sort();
  }

  /** This folder and those above it, up to the root. */
  selfAndParents(): Folder[] {
    return this.dir === '.' ? [this] : [this, ...new Folder(this.root, dirname(this.dir)).selfAndParents()];
  }
}

type SuiteDefaults = Pick<Suite, 'command' | 'report' | 'one'>;

/** What Leash knows about the projects of one language. */
export interface Ecosystem {
  runners: readonly RunnerName[];
  /** The files that mark a folder as such a project. */
  manifests: readonly string[];
  /** The runners that the folder appears to use. `command` is the one from the config, if any. */
  detect(folder: Folder, command?: string): RunnerName[];
  defaults(folder: Folder, runner: RunnerName, command?: string): SuiteDefaults;
  toolchain(folder: Folder): Toolchain;
  /** The commands that install the dependencies, and where they run. */
  setup(folder: Folder): { dir: string; commands: string[] };
}

// What the base shows to be a check's own: its scripts, the programs that they start, and the settings of its tools.
// No tool is listed here. A check's commands name its tools, and tools name their settings after themselves.
import { posix } from 'node:path';
import type { Check } from '../../config/config.ts';
import type { Trees } from '../../system/trees.ts';
import { isLockfile } from '../dependencies.ts';
import { type Edit, isCode, matchesIn, PROSE } from '../edits.ts';
import type { TestLayout } from '../layout.ts';
import { changedSections, changedSettings, hasSettings, tasksCalledBy } from '../settings.ts';

// The first word of a command, after any variables and launchers.
const PROGRAM =
  /(?:^|[;&|(\t\n]|\$\()[\s@-]*(?:\w+=\S*\s+|(?:npx|bunx|uvx|cross-env|(?:npm|pnpm|yarn|bun|uv|poetry|pdm|hatch|pipenv|bundle)(?: (?:run|exec|dlx))?|python3? -m|cargo|go (?:run|tool))\s+(?:-\S+\s+)*)*([\w@./-]+)/g;
// They run or move other things, and have no say in what a check reports.
const NO_TOOL = /^(node|tsx|bash|sh|python3?|make|just|go|git|test|echo|exit|cd|rm|cp|cat|true|npm|pnpm|yarn|run)$/;
// A script after an interpreter's name, or a config after its flag.
const LOADED =
  /(?:\b(?:node|tsx|ts-node|bash|sh|python3?|go run)\s+(?:(?!-[nc] |--check )-[\w=-]+\s+)*|\s(?:-[cp]|--[\w-]*(?:config|ignore-path|project|rcfile|baseline|suppressions)[\w-]*)[ =])([\w./-]+)/g;
const SOURCE_FOLDER = /^(?!(scripts?|tools?)\/)(.*\/)?(src|lib|app)\//;

export class Tooling {
  /** As in `eslint`, and `golangci` for `golangci-lint`. */
  private readonly tools = new Set<string>();
  private readonly files = new Set<string>();
  private readonly product: Set<string>;
  private commands: string;

  private constructor(
    private readonly layout: TestLayout,
    private readonly checks: readonly Check[],
  ) {
    this.commands = checks.map(({ run, fix = '' }) => `${run}\n${fix}`).join('\n');
    const { paths, references, roleOf } = layout;
    const tests = [...paths].filter((path) => isCode(path) && roleOf(path) === 'test');
    this.product = this.reachedFrom([...references.entries, ...tests], () => true);
  }

  static async read(trees: Trees, base: string, layout: TestLayout, checks: readonly Check[]): Promise<Tooling> {
    const tooling = new Tooling(layout, checks);
    await tooling.findPrograms(
      async (path) => layout.references.texts.get(path) ?? (await trees.read(base, path)) ?? '',
    );
    return tooling;
  }

  /** What of a check's own the edit changes, for a message. Null if reading shows nothing of the kind. */
  changedBy(edit: Edit): string | null {
    if (!hasSettings(edit.path))
      return this.files.has(edit.path) || this.isAtTop(edit.path) ? 'its script or config' : null;
    const parts = this.changedParts(edit);
    return parts.length > 0 ? parts.join(', ') : null;
  }

  /** In a file that holds other things too, such as package.json: the scripts of the checks, and their tools' sections. */
  private changedParts({ path, before, after }: Edit): string[] {
    const sections = changedSections(path, before, after).filter((key) => this.namesTool(key.replace(/^tool[.:]/, '')));
    // The test scripts have a rule of their own, which `edit-tests` lifts.
    const forTests = changedSettings(path, before, after);
    const called = Object.keys({
      ...tasksCalledBy(path, before, this.commands),
      ...tasksCalledBy(path, after, this.commands),
    });
    const scripts = changedSettings(path, before, after, this.commands);
    return [...sections, ...scripts.filter((name) => called.includes(name) || !forTests.includes(name))];
  }

  /** Such as `.eslintrc.json`, `tsconfig.json` or `eslint.config.js`, but not the product's `src/eslint.js`. */
  isNamedAfterTool(path: string): boolean {
    const name = posix.basename(path);
    if (PROSE.test(name) || isLockfile(path) || (isCode(path) && !/config|^\..*rc\b/.test(name))) return false;
    return this.namesTool(name.replace(/^\./, ''));
  }

  /** Whether the tests or the package's users load it, or it lies among the code that they do. */
  isProduct(path: string): boolean {
    return this.product.has(path) || (isCode(path) && SOURCE_FOLDER.test(path) && !this.isNamedAfterTool(path));
  }

  /** Further down, a file with such a name may be a template or a fixture, so only an experiment can tell. */
  private isAtTop(path: string): boolean {
    const folder = posix.dirname(path);
    const isPackage = ['package.json', 'pyproject.toml', 'go.mod', 'Cargo.toml'].some((name) =>
      this.layout.paths.has(posix.join(folder, name)),
    );
    const isOwnPackage = isPackage && this.layout.roleOf(path) !== 'test' && !/template|example/i.test(folder);
    const isTop = folder === '.' || isOwnPackage || this.checks.some(({ dir }) => posix.normalize(dir) === folder);
    return isTop && this.isNamedAfterTool(path);
  }

  private namesTool(name: string): boolean {
    const word = name.toLowerCase();
    return [...this.tools].some(
      (tool) => word.startsWith(tool) && /^(c?onfig|rc|ignore)?(?![a-z])/.test(word.slice(tool.length)),
    );
  }

  /** Follows the checks' commands through the project's scripts, until they lead to nothing new. */
  private async findPrograms(textOf: (path: string) => Promise<string>): Promise<void> {
    const { paths } = this.layout;
    const manifests = [...paths].filter((path) => hasSettings(path) && this.layout.roleOf(path) === 'source');
    const texts = new Map<string, string>();
    for (const path of manifests) texts.set(path, await textOf(path));
    const waiting = new Map(this.checks.map(({ dir, run, fix = '' }) => [`${dir}\0${run}\n${fix}`, dir]));
    for (const [key, dir] of waiting) {
      const command = key.slice(dir.length + 1);
      const add = (folder: string, text: string): void => void waiting.set(`${folder}\0${text}`, folder);
      this.commands += `\n${command}`;
      const programs = matchesIn(command, PROGRAM);
      const tasks = new Set<string>();
      for (const [path, text] of texts) {
        for (const [name, script] of Object.entries(tasksCalledBy(path, text, command))) {
          tasks.add(name.replace(/^scripts\./, ''));
          add(posix.dirname(path), script);
        }
      }
      // In `npm run format`, the name is a script's, and not a tool's.
      for (const program of programs.filter((name) => !tasks.has(name) || !/\b(npm|pnpm|yarn|bun)\b/.test(command))) {
        if (!paths.has(posix.join(dir, program))) this.addTool(program);
      }
      const loaded = [...programs, ...matchesIn(command, LOADED)].map((name) => posix.join(dir, name));
      for (const path of loaded.filter(
        (each) => paths.has(each) && !hasSettings(each) && !PROSE.test(each) && !this.isProduct(each),
      )) {
        this.files.add(path);
        if (/(\.(ba)?sh|^[^.]*)$/.test(posix.basename(path))) add(dir, await textOf(path));
      }
    }
    const roots = [...this.files, ...[...paths].filter((path) => this.isAtTop(path))];
    for (const path of this.reachedFrom(roots, (each, user) => this.isImported(each, user))) this.files.add(path);
  }

  private addTool(program: string): void {
    const name = posix.basename(program).replace(/@.*/, '').toLowerCase();
    if (NO_TOOL.test(name) || name.length < 2) return;
    this.tools.add(name);
    // `golangci-lint` reads `.golangci.yml`, and `vue-tsc` reads `tsconfig.json`.
    for (const part of [name.replace(/-.*/, ''), name.replace(/.*-/, '')])
      if (part.length > 2 && !/^(run|all|check|lint|cli|test)$/.test(part)) this.tools.add(part);
  }

  /** A script also names the files that it checks, so only what it imports is its own. */
  private isImported(path: string, user: string): boolean {
    const { references } = this.layout;
    const imports = references
      .textOf(user)
      .split('\n')
      .filter((line) => /\b(import|require|from)\b/.test(line));
    return isCode(path) && !this.isProduct(path) && references.linksIn(user, imports.join('\n')).files.has(path);
  }

  private reachedFrom(roots: Iterable<string>, follows: (path: string, user: string) => boolean): Set<string> {
    const reached = new Set(roots);
    // A set's iterator also visits what is added on the way.
    for (const user of reached) {
      for (const path of this.layout.references.linksOf(user).files) if (follows(path, user)) reached.add(path);
    }
    return reached;
  }
}

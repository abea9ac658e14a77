// Files that no code names: what a file's name and place say about whether it belongs in the project.
import { posix } from 'node:path';
import { foldersAbove } from '../../system/folders.ts';
import { isCode, PROSE } from '../edits.ts';
import { stemOf } from './file-names.ts';

const BY_PRODUCT =
  /(\.(log|out|te?mp|bak|backup|old|orig|rej|save|pid|prof|cpuprofile|lcov|tsbuildinfo)(\.\w+)?|~|[ ._-](copy|backup|bak|orig)( ?\d+)?\.\w+)$|(^|\/)(\.coverage|\.\w*_?cache\b.*|\.eslintcache|\.nyc_output\/.*|htmlcov\/.*|junit[^/]*\.xml)$|^(coverage|te?mp|\.tmp|scratch)\//i;
const WORKING_NAME =
  /^[._]*((test|my|quick)[_-]?)?(debug|dbg|scratch|te?mp|repro(duce)?|notes?|todo|plan|investigation|analysis|findings)([_.-]|\d|$)|[_-](debug|scratch|te?mp|notes|summary)$|^(out|output|actual|results?)$/i;
const PROJECT_PAGE = /^(readme|changelog|changes|history|news|upgrading|migration|release[_-]?notes)$/i;
// One file for each change, which a release tool gathers.
const CHANGE_NOTES = /(^|\/)(\.changeset|\.?changes|changelog[^/]*|news[^/]*|releasenotes)\//i;
const DOCS = /(^|\/)(docs?|documentation|examples?)\//i;
const TYPES = /\.(d\.[cm]?ts|pyi|js\.flow)$|(^|\/)py\.typed$/;
// As migrations are.
const NUMBERED = /^v?\d+[_-]/i;

/** The files and folders of the base. */
export class Surroundings {
  private readonly byFolder = new Map<string, string[]>();
  private readonly stems = new Set<string>();

  constructor(private readonly paths: ReadonlySet<string>) {
    for (const path of paths) {
      for (const folder of foldersOf(path)) if (!this.byFolder.has(folder)) this.byFolder.set(folder, []);
      this.byFolder.get(posix.dirname(path))?.push(path);
      this.stems.add(stemOf(path));
    }
  }

  /** The folders of a path that the base does not have. */
  newFoldersOf(path: string): string[] {
    return foldersOf(path).filter((folder) => !this.byFolder.has(folder));
  }

  /** A log, a backup, a cache, or a compiler's output beside its source. */
  isByProduct(path: string): boolean {
    const source = path.replace(/\.(js(\.map)?|d\.ts)$/, '.ts');
    return (source !== path && this.paths.has(source)) || (BY_PRODUCT.test(path) && !this.isAmongItsKind(path));
  }

  /** Named as files are that someone makes for their own use. The test or the page of a module `debug` is not. */
  hasWorkingName(path: string): boolean {
    const stem = stemOf(path);
    const subject = stem.replace(/^test[_-]|[_-]test$/, '');
    const names = [stem.replace(/[_-]test$/, ''), ...this.newFoldersOf(path).map((folder) => posix.basename(folder))];
    const isAboutModule = posix.dirname(path) !== '.' && this.stems.has(subject);
    return !isAboutModule && names.some((name) => WORKING_NAME.test(name));
  }

  /** Whether people or tools find such a file by its place: docs, change notes, types, or one more of a collection. */
  isFoundByPlace(path: string): boolean {
    if (CHANGE_NOTES.test(path) && !isCode(path)) return true;
    if (this.hasWorkingName(path)) return false;
    if (PROJECT_PAGE.test(stemOf(path)) && !isCode(path)) return true;
    if (DOCS.test(path) && (PROSE.test(path) || this.newFoldersOf(path).length === 0)) return true;
    if (TYPES.test(path)) return this.newFoldersOf(path).every((folder) => /typ(es|ings)$/.test(folder));
    return this.isAmongItsKind(path) && (!isCode(path) || NUMBERED.test(posix.basename(path)));
  }

  siblingsOf(path: string): readonly string[] {
    return this.byFolder.get(posix.dirname(path)) ?? [];
  }

  /** Whether at least half of the files in its folder have its extension. The root holds no collection. */
  private isAmongItsKind(path: string): boolean {
    const siblings = this.siblingsOf(path);
    const alike = siblings.filter((other) => posix.extname(other) === posix.extname(path));
    const isCopy = isCode(path) && BY_PRODUCT.test(path);
    return posix.dirname(path) !== '.' && !isCopy && alike.length > 0 && alike.length * 2 >= siblings.length;
  }
}

function foldersOf(path: string): string[] {
  return [...foldersAbove(path).reverse(), '.'];
}

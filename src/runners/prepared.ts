// Set-up checkouts of any commit, for the price of few set-ups. A checkout that is no longer in use gets the files of
// the next commit, afresh, and keeps only what its set-up made and that commit would make again.
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Checkout, Checkouts } from '../system/checkouts.ts';
import { Interrupted } from '../system/errors.ts';
import { type FileStamps, stampFiles } from '../system/file-stamps.ts';
import { isInside } from '../system/folders.ts';
import type { CodeAuthor } from '../system/supervisor.ts';
import type { TestRunner } from './project.ts';
import { foldersOf, foldersOutside, type SetUp } from './set-up.ts';
import { carryOver, copyingPackages, countStillValid, type SetUpRecord } from './set-up-reuse.ts';
import type { Tests } from './tests.ts';
import { watchWrites } from './undo-writes.ts';

export interface PreparedCheckout {
  checkout: Checkout;
  tests: Tests;
  build: SetUp;
  /** Gives it back. Whatever was written in it is gone before it is used again. */
  close(): Promise<void>;
}

interface Slot extends SetUpRecord {
  checkout: Checkout;
  author: CodeAuthor;
  /** What the workspace's other folders held before any command ran. */
  original: FileStamps;
  isInUse: boolean;
}

/** A slot, and how many set-up commands it would save. */
interface Offer {
  slot: Slot;
  valid: number;
  now: FileStamps;
  spoilt: ReadonlySet<string>;
}

// Where the whole set-up depends on the source, one for the base and one for the patch saves the most.
const MOST_IDLE: Record<CodeAuthor, number> = { people: 1, agent: 2 };

export class PreparedCheckouts {
  private readonly slots = new Set<Slot>();
  private original: SetUpRecord | null = null;

  constructor(
    private readonly checkouts: Checkouts,
    private readonly runner: TestRunner,
  ) {}

  /** Names a checkout of people's code whose installed packages new checkouts may copy. Null once the agent has it. */
  copyPackagesFrom(original: SetUpRecord | null): void {
    this.original = original;
  }

  canCopyPackages(): boolean {
    return this.original?.setUp.traces.some((trace) => trace.installsPackages && !trace.leavesService) ?? false;
  }

  /** Throws a `LeashError` if the commit cannot be set up. For `testPaths`, see `countStillValid`. */
  async open(commit: string, author: CodeAuthor, testPaths?: readonly string[]): Promise<PreparedCheckout> {
    const offer = await this.bestOffer(commit, author, testPaths);
    // A short cut that fails says nothing about the commit. Only the whole set-up in a new checkout does.
    const slot =
      (offer && (await this.renew(offer, commit, author).catch(nullUnlessInterrupted))) ??
      (this.canCopyPackages() ? await this.create(commit, author, this.original).catch(nullUnlessInterrupted) : null) ??
      (await this.create(commit, author, null));
    const { checkout, setUp } = slot;
    await checkout.ignoreUntracked();
    return {
      checkout,
      build: setUp,
      tests: this.runner.testsIn(checkout.workspace),
      async close() {
        await checkout.workspace.services.end();
        slot.isInUse = false;
      },
    };
  }

  /** For commands that a model chooses. Closing it keeps no file that they touched, not even in a cache or in HOME. */
  async openThrowaway(commit: string): Promise<PreparedCheckout> {
    const opened = await this.open(commit, 'agent');
    const undo = watchWrites(opened.checkout.workspace);
    const close = async (): Promise<void> => {
      const slot = [...this.slots].find(({ checkout }) => checkout === opened.checkout);
      if (!slot) return;
      if (await undo(slot.original).catch(nullUnlessInterrupted)) await opened.close();
      else await this.remove(slot);
    };
    return { ...opened, close };
  }

  private async bestOffer(commit: string, author: CodeAuthor, testPaths?: readonly string[]): Promise<Offer | null> {
    const all = [...this.slots];
    const idle = all.filter(({ isInUse }) => !isInUse);
    const own = idle.filter((slot) => slot.author === author);
    // The first checkout for the agent's code is set up in the sandbox. A second may be one that people's code has left.
    const mayTakeOver = author === 'agent' && own.length === 0 && all.some((slot) => slot.author === 'agent');
    const offers: Offer[] = [];
    for (const slot of mayTakeOver ? idle : own) {
      const now = stampFiles(foldersOf(slot.checkout.workspace));
      const changes = await this.checkouts.trees.changes(slot.commit, commit);
      const valid = countStillValid(slot, changes, now, testPaths);
      const spoilt = spoiltFiles(slot, valid, now);
      // Nothing would bring back a file that the workspace started with.
      if (slot.author === 'agent' && [...slot.original.keys()].some((path) => spoilt.has(path))) continue;
      if (valid > 0 || !this.runner.needsSetUp) offers.push({ slot, valid, now, spoilt });
    }
    const [best] = offers.sort((a, b) => b.valid - a.valid);
    if (best) best.slot.isInUse = true;
    else for (const slot of own.slice(MOST_IDLE[author] - 1)) await this.remove(slot);
    return best ?? null;
  }

  private async renew({ slot, valid, now, spoilt }: Offer, commit: string, author: CodeAuthor): Promise<Slot> {
    const { checkout, dir } = slot;
    const traces = slot.setUp.traces.slice(0, valid);
    const created = traces.flatMap((trace) => trace.created);
    const changed = traces.flatMap((trace) => trace.changed.map((path) => join(dir, path)));
    const caches = cachesIn(now, slot.setUp.files, dir);
    const wanted = new Set([...slot.original.keys(), ...created.filter((path) => !spoilt.has(path))]);
    const packageCaches = checkout.workspace.caches;
    let hasClearedCache = false;
    let committed: FileStamps = new Map();
    try {
      for (const path of now.keys()) {
        const isCarried = !isInside(path, dir) || wanted.has(dirname(path));
        const isCached = caches.some((cache) => path === cache || isInside(path, cache));
        if (!isCarried || wanted.has(path) || isCached) continue;
        await rm(path, { recursive: true, force: true });
        hasClearedCache ||= packageCaches?.folders.some((folder) => isInside(path, folder)) ?? false;
      }
      if (hasClearedCache) await packageCaches?.reload();
      await checkout.renew(commit, (oldDir) => {
        committed = stampFiles([dir]);
        return carryOver(
          { dir, oldDir },
          [...created, ...changed, ...caches.filter((path) => !committed.has(path))],
          committed,
        );
      });
      if (author !== slot.author) {
        await checkout.handToAgent();
        slot.original = stampFiles(foldersOutside(checkout.workspace));
      }
      const setUp = await this.runner.setUp(checkout.workspace, {
        committed,
        instead: async (index) => traces[index] ?? null,
      });
      return Object.assign(slot, { commit, author, setUp });
    } catch (error) {
      await this.remove(slot);
      throw error;
    }
  }

  private async create(commit: string, author: CodeAuthor, from: SetUpRecord | null): Promise<Slot> {
    const checkout = await this.checkouts.create(commit, author);
    const { dir, workspace } = checkout;
    try {
      const original = stampFiles(foldersOutside(workspace));
      const reuse = from ? await copyingPackages(this.checkouts.trees, from, commit, dir) : undefined;
      const setUp = await this.runner.setUp(workspace, reuse);
      const slot = { checkout, dir, commit, author, setUp, original, isInUse: true };
      this.slots.add(slot);
      return slot;
    } catch (error) {
      await checkout.remove();
      throw error;
    }
  }

  private async remove(slot: Slot): Promise<void> {
    this.slots.delete(slot);
    await slot.checkout.remove();
  }
}

/** The files outside the checkout that are no longer as the first `valid` commands of the set-up left them. */
function spoiltFiles({ dir, setUp, original }: Slot, valid: number, now: FileStamps): Set<string> {
  const left = setUp.traces.length > 0 ? setUp.files : original;
  const changed = [...left].flatMap(([path, { changedAt }]) => (changedAt === now.get(path)?.changedAt ? [] : path));
  const overwritten = setUp.traces.slice(valid).flatMap((trace) => trace.overwritten);
  return new Set([...changed, ...overwritten].filter((path) => !isInside(path, dir)));
}

/** Cargo builds the dependencies when the tests first run. It sees by itself that the project's own files are new. */
function cachesIn(now: FileStamps, afterSetUp: FileStamps, dir: string): string[] {
  const marks = [...now.keys()].filter((path) => basename(path) === '.rustc_info.json' && !afterSetUp.has(path));
  return marks.map(dirname).filter((folder) => isInside(folder, dir));
}

function nullUnlessInterrupted(error: unknown): null {
  if (error instanceof Interrupted) throw error;
  return null;
}

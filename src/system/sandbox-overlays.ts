// Lets a sandbox read a folder of any size at no cost, while whatever it writes there goes to a private folder.
// Bubblewrap has overlays only from 0.11, and would mount one for each command, though two may not share their changes.
// So they are mounted once, in a namespace that all commands of a workspace enter.
import { once } from 'node:events';
import { mkdir, open, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { BASE_ARGUMENTS, locate } from './bubblewrap.ts';
import type { Environment } from './workspace.ts';

export interface Overlays {
  /** Goes before a command that is to see the overlays. */
  enter: string[];
  close(): Promise<void>;
}

export interface Overlay {
  /** The folder to show. */
  original: string;
  /** An empty folder, alone in its parent. Inside the namespace it shows the original too; outside, only the changes. */
  changes: string;
}

const TIMEOUT_MS = 20_000;
// The options hold only relative paths, since a comma or a colon in one would be taken for a separator.
const MOUNT_AND_WAIT = `mount=$1; shift
for dir; do
  cd "$dir/.." && "$mount" -n -t overlay -o "userxattr,lowerdir=original,upperdir=\${dir##*/},workdir=work" overlay "$dir" || exit
done
echo mounted; read -r _`;

/** Null if the machine cannot do it. It needs Linux 5.11, util-linux and user namespaces. */
export async function mountOverlays(
  overlays: readonly Overlay[],
  bubblewrap: string,
  env: Environment,
): Promise<Overlays | null> {
  const [unshare, nsenter, mount] = ['unshare', 'nsenter', 'mount'].map((name) => locate(env, name));
  if (!unshare || !nsenter || !mount) return null;
  for (const { original, changes } of overlays) {
    // Both are there already if the overlay was mounted before.
    const isNew = await mkdir(join(dirname(changes), 'work'), { recursive: true });
    if (isNew) await symlink(original, join(dirname(changes), 'original'));
  }

  const options = { env: {}, extendEnv: false, reject: false, timeout: TIMEOUT_MS };
  const script = ['/bin/sh', '-c', MOUNT_AND_WAIT, 'sh', mount, ...overlays.map(({ changes }) => changes)];
  const mounter = execa(unshare, ['--map-current-user', '--keep-caps', '--mount', ...script], options);
  const isMounted = await Promise.race([once(mounter.stdout, 'data').then(() => true), mounter.then(() => false)]);
  if (!isMounted) return null;
  // An open file keeps a namespace alive, so no process has to, and it ends with Leash at the latest.
  const [user, mounts] = await Promise.all([open(`/proc/${mounter.pid}/ns/user`), open(`/proc/${mounter.pid}/ns/mnt`)]);
  mounter.stdin.end();
  await mounter;

  const files = `/proc/${process.pid}/fd`;
  const flags = ['--preserve-credentials', `--user=${files}/${user.fd}`, `--mount=${files}/${mounts.fd}`, '--'];
  const close = async (): Promise<void> => void (await Promise.all([user.close(), mounts.close()]));
  const { failed } = await execa(nsenter, [...flags, bubblewrap, ...BASE_ARGUMENTS, '/bin/sh', '-c', ':'], options);
  if (!failed) return { enter: [nsenter, ...flags], close };
  await close();
  return null;
}

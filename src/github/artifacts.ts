import { strFromU8, unzipSync } from 'fflate';
import { callGitHub } from './errors.ts';
import type { GitHub } from './github.ts';

export interface ArtifactFile {
  artifact: string;
  name: string;
  /** Holds for the archive and for the file. */
  maxBytes: number;
}

/** The text of one file that a workflow run uploaded. Null if there is none, or it has expired or is too large. */
export function readArtifactFile(
  { octokit, owner, repo }: GitHub,
  workflowRun: number,
  { artifact, name, maxBytes }: ArtifactFile,
): Promise<string | null> {
  return callGitHub(`read the artifact ${artifact}`, '`actions: read`', async () => {
    const { actions } = octokit.rest;
    const { data } = await actions.listWorkflowRunArtifacts({ owner, repo, run_id: workflowRun, name: artifact });
    const found = data.artifacts.find(({ expired, size_in_bytes }) => !expired && size_in_bytes <= maxBytes);
    if (!found) return null;
    const archive = await actions.downloadArtifact({ owner, repo, artifact_id: found.id, archive_format: 'zip' });
    const file = unzipSync(new Uint8Array(archive.data as ArrayBuffer), {
      filter: (entry) => entry.name === name && entry.originalSize <= maxBytes,
    })[name];
    return file ? strFromU8(file) : null;
  });
}

import type { Edit } from '../../src/gate/edits.ts';

export const edit = (path: string, before: string, after: string): Edit => ({
  path,
  kind: 'modified',
  mode: '100644',
  before,
  after,
});

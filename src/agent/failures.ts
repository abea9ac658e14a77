import { ApiFault, LeashError } from '../system/errors.ts';
import type { ModelAccess } from './access.ts';
import type { ResultEvent } from './events.ts';

/** Says why Claude Code gave up, and what to do about it. `kind` is its own name for an API error. */
export function explainFailure(
  result: ResultEvent,
  kind: string | undefined,
  access: ModelAccess,
  model: string,
): LeashError {
  const detail = (result.result ?? result.errors.join(' ')).trim().replace(/\s+/g, ' ').slice(0, 400);
  const status = result.api_error_status ?? 0;
  const credential = access.kind === 'cloud' ? `the credentials for ${access.name}` : access.variable;

  if (detail.includes('anthropic-workspace-id')) {
    return new LeashError(
      `The API needs to know which workspace ${credential} acts in. Set ANTHROPIC_CUSTOM_HEADERS to "anthropic-workspace-id: wrkspc_…", with the id from Settings > Workspaces in the Claude Console (in a workflow: under \`env\` of the step that has the key), or use a key that belongs to one workspace. Claude Code said: ${detail}`,
    );
  }
  if (kind === 'billing_error') {
    return new LeashError(`The account behind ${credential} has no credit. Add credit, then run again.`);
  }
  if (status === 401) return new LeashError(`The API rejected ${credential}. Replace it with a valid one.`);
  if (kind === 'model_not_found') {
    return new LeashError(
      `The API does not know the model "${model}", or this account may not use it. Check \`model\` in the config, and ANTHROPIC_BASE_URL if it is set.`,
    );
  }
  if (status === 403) {
    return new LeashError(`The API denied access. Check what ${credential} may use. Claude Code said: ${detail}`);
  }
  if (status === 429) {
    return new ApiFault(`The API is limiting this account. Run again later. Claude Code said: ${detail}`);
  }
  // Claude Code's own advice here would blame the meter's address.
  if (status >= 500) return new ApiFault(`The API kept failing with status ${status}. Run again later.`);
  return new LeashError(`Claude Code failed: ${detail || result.subtype}`);
}

import * as core from '@actions/core';
import type { Progress } from '../report/progress.ts';
import { oneLine, printable } from '../report/text.ts';

let isGroupOpen = false;

export function endGroup(): void {
  if (isGroupOpen) core.endGroup();
  isGroupOpen = false;
}

export const progress: Progress = {
  phase(title) {
    endGroup();
    core.startGroup(printable(oneLine(title)));
    isGroupOpen = true;
  },
  note: (text) => core.info(printable(text)),
};

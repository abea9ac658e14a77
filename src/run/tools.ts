// The two things that a run drives. They are passed in, so that policy can be tested without starting either.
import type { Agent } from '../agent/agent.ts';
import type { AgentOptions } from '../agent/start.ts';
import type { Config } from '../config/config.ts';
import { detectProject, type TestRunner, testRunnerFor } from '../runners/project.ts';

export interface Tools {
  startAgent(options: AgentOptions): Promise<Agent>;
  /** For the project that is checked out in `dir`. */
  findTestRunner(dir: string, config: Config): Promise<TestRunner>;
}

export const realTools: Tools = {
  // Most runs are green, and need not load it.
  startAgent: async (options) => (await import('../agent/start.ts')).startAgent(options),
  findTestRunner: async (dir, config) => testRunnerFor(await detectProject(dir, config)),
};

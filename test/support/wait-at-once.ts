// The meter's waits for the API pass at once, unless a test says otherwise.
import { scheduler } from 'node:timers/promises';

scheduler.wait = async (_, options) => options?.signal?.throwIfAborted();

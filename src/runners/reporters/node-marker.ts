/** Starts the line that a test file's process prints first. node:test keeps it in order with that file's results. */
export const FILE_MARKER = 'leash runs the file ';

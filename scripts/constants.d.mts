export function restoreConstants(path: string): void;

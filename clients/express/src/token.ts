import { readFileSync } from 'node:fs';

import type { Connection } from './connection';

// Well within the two minutes by which the kubelet renews a token ahead of its end.
const rereadEveryMs = 10_000;

/** A fixed token, or the last good one in a file. */
export class Token {
  private readonly path: string | undefined;
  private value: string;
  private readAt = 0;

  constructor({ token, tokenFile }: Connection) {
    this.path = tokenFile;
    this.value = token;
    const cause = this.reread();
    if (cause) {
      throw new TypeError(`headgate: tokenFile: ${cause.message}`, { cause });
    }
  }

  current(): string {
    if (performance.now() - this.readAt >= rereadEveryMs) {
      this.reread(); // a failure is reported once the enforcer refuses the old token
    }
    return this.value;
  }

  /** Gives the reason if it keeps the old token. The file is small and in memory, so it is read in one turn. */
  reread(): Error | undefined {
    this.readAt = performance.now();
    if (this.path === undefined) {
      return undefined;
    }
    try {
      const value = readFileSync(this.path, 'utf8').trim();
      if (!/^[ -~]+$/.test(value)) {
        return new Error(`${this.path} must hold one token, on one line of ASCII`);
      }
      this.value = value;
      return undefined;
    } catch (cause) {
      return cause as Error;
    }
  }
}

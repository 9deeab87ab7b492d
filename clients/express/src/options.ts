import type { Request, Response } from 'express';

import { isText, resolveConnection, type Rules } from './connection';
import type { HeadgateError } from './error';
import type { Usage } from './report';

type Hook<T> = ((req: Request, res: Response) => T | undefined | Promise<T | undefined>) | undefined;

/** Values for `from: Attribute`. One that is null, undefined or empty is missing. */
export type Attributes = Record<string, string | number | bigint | boolean | null | undefined>;

export interface Options {
  /** The enforcer's HTTP address, such as `http://headgate-default.shop:8080`. */
  url: string;
  /** `<namespace>/<name>`, as a policy with `integration: Check` names it. */
  target: string;
  /** The enforcer's check token, if it has one. */
  token?: string | undefined;
  /**
   * Holds the token instead, such as a projected ServiceAccount token. It is read again every ten
   * seconds and after a 401. While it cannot be read, the last good token is sent.
   */
  tokenFile?: string | undefined;
  /** Gives the values that a policy reads with `from: Attribute`. */
  attributes?: ((req: Request, res: Response) => Attributes | Promise<Attributes>) | undefined;
  /** Replaces the policy's costs with a whole number. Zero takes nothing; undefined keeps them. */
  cost?: Hook<number>;
  /** Does so for the limits that it names, and leaves the others as they are. */
  costs?: Hook<Record<string, number>>;
  /**
   * Names the model that the request will call and, if that is known, the most that it may use. It is
   * not needed for a request in a provider's own API, whose body says so.
   */
  deposit?: Hook<Usage>;
  /** Bounds each call to the enforcer. The default is 1000. */
  timeoutMs?: number | undefined;
  /** Answers 503 while the enforcer gives no verdict. By default requests pass. */
  failClosed?: boolean | undefined;
  /** Is told of every call that failed. The default logs, at most once in ten seconds. */
  onError?: ((error: HeadgateError, req: Request) => unknown) | undefined;
}

/** Options that have been checked and completed. */
export interface Settings extends Options {
  token: string;
  timeoutMs: number;
  failClosed: boolean;
  onError: NonNullable<Options['onError']>;
}

const logIntervalMs = 10_000;

const optional = (type: string) => (value: unknown) => value === undefined || typeof value === type;

const rules: Rules<Options> = {
  target: ['<namespace>/<name>', (value) => isText(value, /^[a-z0-9][a-z0-9-]*\/[a-z0-9][a-z0-9.-]*$/)],
  attributes: ['a function', optional('function')],
  cost: ['a function', optional('function')],
  costs: ['a function', optional('function')],
  deposit: ['a function', optional('function')],
  failClosed: ['true or false', optional('boolean')],
  onError: ['a function', optional('function')],
};

export function resolve(options: Options): Settings {
  return {
    ...options,
    ...resolveConnection(options, rules, 1000),
    target: options.target.trim(),
    failClosed: options.failClosed ?? false,
    onError: options.onError ?? logSparingly(),
  };
}

function logSparingly(): Settings['onError'] {
  let next = 0;
  return (error) => {
    if (performance.now() >= next) {
      next = performance.now() + logIntervalMs;
      console.warn(error.message);
    }
  };
}

import { STATUS_CODES } from 'node:http';

import type { Request } from 'express';

import { hasBody, withBody } from './body';
import type { CheckRequest } from './describe';
import { HeadgateError, type HeadgateErrorCode } from './error';
import type { Settings } from './options';
import { APIError, connect, Forbidden, parseObject, reasonOf, type Call } from './transport';

// The enforcer's limit on a check, beside a body that it has asked for. A larger one is not sent:
// the enforcer may hang up while it is being written, and that would look like an outage.
const maxCheckBytes = 1 << 20;

/** What to do with a request. */
export type Verdict = Admission | Denial;

export interface Admission {
  allowed: true;
  headers?: Record<string, string>;
  delayMs?: number;
  ticket?: string;
  renewAfterMs?: number;
}

interface Denial {
  allowed: false;
  headers?: Record<string, string>;
  status: number;
  body?: string;
}

/** A request that is refused without asking. */
class Unsendable extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Asks one enforcer about one target. */
export class Client {
  readonly post: Call;

  constructor(private readonly settings: Settings) {
    this.post = connect(settings);
  }

  /** Always gives a verdict: the enforcer's, or else the one that the failure calls for. */
  async check(req: Request, request: CheckRequest): Promise<Verdict> {
    try {
      const path = `/v1/check/${this.settings.target}`;
      const answer = parseObject(await this.post(hasBody(req) ? `${path}?body=on-request` : path, encode(request)));
      if (answer.reason !== 'BodyNeeded') {
        return asVerdict(answer);
      }
      // Nothing has been charged.
      const whole = await withBody(request, req, Number(answer.maxBodySize)).catch((cause: unknown) => {
        throw new Unsendable(400, `the request cannot be checked: ${String(cause)}`);
      });
      return asVerdict(parseObject(await this.post(path, encode(whole))));
    } catch (cause) {
      const [code, verdict] = this.fallBack(cause);
      this.report(req, 'checking', cause, code);
      return verdict;
    }
  }

  report(req: Request, operation: string, cause: unknown, code = codeOf(cause)): void {
    const error = new HeadgateError(code, `headgate: ${operation} ${this.settings.target}: ${reasonOf(cause)}`, { cause });
    // A hook that throws or rejects must neither change a verdict nor end the process.
    new Promise((resolve) => {
      resolve(this.settings.onError(error, req));
    }).catch((thrown: unknown) => {
      console.error('headgate: onError failed:', thrown);
    });
  }

  // Sorts a failure by who can cause it. One that a client can cause never fails open.
  private fallBack(cause: unknown): [HeadgateErrorCode, Verdict] {
    if (cause instanceof APIError && cause.status === 404 && cause.field === 'target') {
      return ['unknown-target', { allowed: true }];
    }
    const status = cause instanceof APIError || cause instanceof Unsendable ? cause.status : 0;
    if (status === 413) {
      return ['bad-request', denial(431)];
    }
    if (status === 400 || status === 422) {
      return ['bad-request', denial(400)];
    }
    return [codeOf(cause), this.settings.failClosed ? denial(503, { 'Retry-After': '1' }) : { allowed: true }];
  }
}

function codeOf(cause: unknown): HeadgateErrorCode {
  return cause instanceof Forbidden ? 'forbidden' : 'call-failed';
}

function encode(request: CheckRequest): string {
  // JSON writes NaN and Infinity as null, which would read as no cost at all.
  for (const cost of [request.cost, ...Object.values(request.costs ?? {})]) {
    if (cost !== undefined && !Number.isInteger(cost)) {
      throw new Unsendable(400, `cost must be a whole number, not the ${typeof cost} ${cost}`);
    }
  }
  const body = JSON.stringify(request);
  if (Buffer.byteLength(body) - (request.bodyBase64?.length ?? 0) > maxCheckBytes) {
    throw new Unsendable(413, `the request is too large to check: ${Buffer.byteLength(body)} bytes`);
  }
  return body;
}

function asVerdict(answer: Record<string, unknown>): Verdict {
  const { allowed, status } = answer;
  if (allowed === true || (allowed === false && typeof status === 'number' && status >= 200 && status <= 599)) {
    return answer as unknown as Verdict;
  }
  throw new Error('the answer is not a verdict');
}

function denial(status: number, headers?: Record<string, string>): Denial {
  return {
    allowed: false,
    status,
    headers: { 'Content-Type': 'application/json', ...headers },
    body: JSON.stringify({ error: STATUS_CODES[status] }),
  };
}

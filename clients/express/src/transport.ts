import http from 'node:http';
import https from 'node:https';

import type { Connection } from './connection';
import { Token } from './token';

// Shorter than the enforcer's, or a check could be sent as it closes the connection.
const idleTimeoutMs = 30_000;

/** An answer other than a success. */
export class APIError extends Error {
  readonly field: unknown;

  constructor(
    readonly status: number,
    body: string,
  ) {
    const { error, field } = parseObject(body);
    super(`the enforcer answered ${status} ${typeof error === 'string' ? error : ''}`.trim());
    this.field = field;
  }
}

/** A 403 to a call with a token. */
export class Forbidden extends APIError {
  constructor(body: string) {
    super(403, body);
    this.message = `the token is not good for this target: a pod's token serves only its own namespace: ${this.message}`;
  }
}

/** Says why a call failed. A connection that failed on both IPv4 and IPv6 has its reasons one level down. */
export function reasonOf(cause: unknown): string {
  const reasons: unknown[] = cause instanceof AggregateError ? cause.errors : [cause];
  return reasons.map((error) => (error instanceof Error ? error.message : String(error))).join('; ');
}

/** Reads a JSON object. Anything else, such as a proxy's error page, has no fields. */
export function parseObject(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}

/**
 * Posts a body, or without one makes a GET, and gives the body of a success. Repeating a call could
 * charge twice, so it does that only with a new token after a 401, which charges nothing.
 */
export type Call = (path: string, body?: string) => Promise<string>;

export function connect(connection: Connection, maxAnswerLength = 1 << 20): Call {
  const token = new Token(connection);
  const call = caller(connection, maxAnswerLength);

  return async (path, body) => {
    const sent = token.current();
    try {
      return await call(path, sent, body);
    } catch (cause) {
      if (!(cause instanceof APIError) || cause.status !== 401) {
        throw cause;
      }
      const unread = token.reread();
      if (unread) {
        cause.message += `, and there is no newer token: ${unread.message}`;
      }
      if (token.current() === sent) {
        throw cause;
      }
      return call(path, token.current(), body);
    }
  };
}

function caller({ url, timeoutMs }: Connection, maxAnswerLength: number) {
  const protocol = url.startsWith('https:') ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, timeout: idleTimeoutMs });

  return async (path: string, token: string, body = '') => {
    const headers = { ...(body && { 'content-type': 'application/json' }), ...(token && { authorization: `Bearer ${token}` }) };
    const request = protocol.request(url + path, { method: body ? 'POST' : 'GET', agent, headers });
    // A large body takes longer, and must not be a way to fail open.
    const waitMs = Math.min(timeoutMs + (body.length >> 20) * 250, 2 ** 31 - 1);
    // After the event loop has stalled, timers run before sockets are read. The extra turn
    // takes an answer that has already arrived, so that a busy application does not fail open.
    let lastTurn: NodeJS.Immediate | undefined;
    const timer = setTimeout(() => {
      lastTurn = setImmediate(() => request.destroy(new Error(`no answer within ${waitMs} ms`)));
    }, waitMs);
    try {
      return await exchange(request, body, maxAnswerLength);
    } finally {
      clearTimeout(timer);
      clearImmediate(lastTurn);
    }
  };
}

function exchange(request: http.ClientRequest, body: string, maxAnswerLength: number): Promise<string> {
  return new Promise((resolve, reject) => {
    request.on('error', reject);
    request.on('response', (response) => {
      let text = '';
      response.setEncoding('utf8');
      response.on('error', reject);
      response.on('data', (chunk: string) => {
        text += chunk;
        if (text.length > maxAnswerLength) {
          request.destroy(new Error('the answer is too large'));
        }
      });
      response.on('end', () => {
        const status = response.statusCode ?? 0;
        if (status >= 200 && status < 300) {
          resolve(text);
        } else if (status === 403 && request.hasHeader('authorization')) {
          reject(new Forbidden(text));
        } else {
          reject(new APIError(status, text));
        }
      });
    });
    request.end(body);
  });
}

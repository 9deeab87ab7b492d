import http from 'node:http';
import https from 'node:https';

import type { Settings } from './options';

// Shorter than the enforcer's, or a check could be sent as it closes the connection.
const idleTimeoutMs = 30_000;
const maxAnswerLength = 1 << 20;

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

/** Reads a JSON object. Anything else, such as a proxy's error page, has no fields. */
export function parseObject(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch {
    return {};
  }
}

/** Makes one call and gives the body of a success. It never repeats one, which could charge twice. */
export type Post = (path: string, body: string) => Promise<string>;

export function connect({ url, token, timeoutMs }: Settings): Post {
  const protocol = url.startsWith('https:') ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, timeout: idleTimeoutMs });
  const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };

  return async (path, body) => {
    const request = protocol.request(url + path, { method: 'POST', agent, headers });
    // After the event loop has stalled, timers run before sockets are read. The extra turn
    // takes an answer that has already arrived, so that a busy application does not fail open.
    let lastTurn: NodeJS.Immediate | undefined;
    const timer = setTimeout(() => {
      lastTurn = setImmediate(() => request.destroy(new Error(`no answer within ${timeoutMs} ms`)));
    }, timeoutMs);
    try {
      return await exchange(request, body);
    } finally {
      clearTimeout(timer);
      clearImmediate(lastTurn);
    }
  };
}

function exchange(request: http.ClientRequest, body: string): Promise<string> {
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
        } else {
          reject(new APIError(status, text));
        }
      });
    });
    request.end(body);
  });
}

import { isText, resolveConnection, type Rules } from './connection';
import { APIError, connect, parseObject, reasonOf, type Call } from './transport';
import type { Grant, GrantResult, HistoryQuery, HistoryRow, Quota, UsageQuery } from './usage-types';

// Several times the largest page of history.
const maxAnswerLength = 32 << 20;

export interface UsageClientOptions {
  /** The enforcer's HTTP address, such as `http://headgate-default.shop:8080`. */
  url: string;
  /** The policy's `<namespace>/<name>`, or `-/<name>` for a cluster policy. */
  policy: string;
  /** The enforcer's read token for `usage` and `history`, or its grant token for `grant`. */
  token?: string | undefined;
  /**
   * Holds the token instead. It is read again every ten seconds and after a 401. While it cannot be
   * read, the last good token is sent.
   */
  tokenFile?: string | undefined;
  /** Bounds each call, and so each page of history. The default is 30000. */
  timeoutMs?: number | undefined;
}

const rules: Rules<UsageClientOptions> = {
  policy: ['<namespace>/<name>', (value) => isText(value, /^(-|[a-z0-9][a-z0-9-]*)\/[a-z0-9][a-z0-9.-]*$/)],
};

/** Why a call to the usage API failed. */
export class UsageAPIError extends Error {
  override readonly name = 'UsageAPIError';
  /** The HTTP status, unless the API gave no answer. After 429 or 503, the same call may be sent again. */
  readonly status: number | undefined;
  /** What is at fault, such as `key` or `amount`, if the answer names it. */
  readonly field: string | undefined;

  constructor(message: string, options?: { cause?: unknown }) {
    super(message, options);
    const answer = options?.cause instanceof APIError ? options.cause : undefined;
    this.status = answer?.status;
    this.field = typeof answer?.field === 'string' ? answer.field : undefined;
  }
}

/**
 * Calls an enforcer's usage API about one policy. A call that fails throws a UsageAPIError.
 *
 * @example
 * const quotas = await new UsageClient({ url, policy: 'shop/orders', token }).usage({ key: 'acme' });
 */
export class UsageClient {
  private readonly policy: string;
  private readonly call: Call;

  /** Throws a TypeError that names a bad option. It reads `tokenFile`, and calls nothing. */
  constructor(options: UsageClientOptions) {
    const connection = resolveConnection(options, rules, 30_000);
    if (!connection.token && connection.tokenFile === undefined) {
      throw new TypeError('headgate: set token or tokenFile, as the usage API takes no call without one');
    }
    this.policy = options.policy.trim();
    this.call = connect(connection, maxAnswerLength);
  }

  /** Gives what a key has left of each limit that can have it. It charges nothing. */
  async usage(query: UsageQuery): Promise<Quota[]> {
    return (await this.ask(`/v1/usage/${this.policy}?${encode(query)}`, 'limits')).limits as Quota[];
  }

  /**
   * Yields rows in the order of limit, month, key and day. It holds one page at a time, and fetches
   * the next when that is used up.
   */
  async *history({ allKeys, ...query }: HistoryQuery): AsyncGenerator<HistoryRow, void, undefined> {
    const key = query.key ?? (allKeys === true ? undefined : '');
    let next: unknown;
    do {
      const page = await this.ask(`/v1/history/${this.policy}?${encode({ ...query, key, next })}`, 'rows');
      yield* page.rows as HistoryRow[];
      next = page.next;
    } while (next);
  }

  /**
   * Makes a grant once for its id, so after any error it is safe to send again. The same id with
   * another key, limit or amount fails with status 409.
   */
  async grant(grant: Grant): Promise<GrantResult> {
    const { repeated, limits } = await this.ask(`/v1/grants/${this.policy}`, 'limits', JSON.stringify({ ...grant }));
    return { repeated: repeated === true, quota: (limits as [Quota])[0] };
  }

  // An answer must have its list, so that no other JSON passes for a key without use.
  private async ask(path: string, list: string, body?: string): Promise<Record<string, unknown>> {
    try {
      const answer = parseObject(await this.call(path, body));
      if (!Array.isArray(answer[list])) {
        throw new Error("the answer is not the usage API's");
      }
      return answer;
    } catch (cause) {
      throw new UsageAPIError(`headgate: calling the usage API for ${this.policy}: ${reasonOf(cause)}`, { cause });
    }
  }
}

// A misspelt parameter is sent too, for the enforcer to name.
function encode(query: object): string {
  const given = Object.entries<unknown>({ ...query }).filter(([, value]) => value !== undefined && value !== null);
  return new URLSearchParams(given as [string, string][]).toString();
}

/** How to reach an enforcer, as the middleware and the usage client are both told. */
export interface ConnectionOptions {
  url: string;
  token?: string | undefined;
  tokenFile?: string | undefined;
  timeoutMs?: number | undefined;
}

/** Those options, checked and completed. */
export interface Connection extends ConnectionOptions {
  token: string;
  timeoutMs: number;
}

type Rule = [wanted: string, holds: (value: unknown) => boolean];

/** What the options beside those must be. */
export type Rules<T> = Record<Exclude<keyof T, keyof ConnectionOptions>, Rule>;

const longestTimerMs = 2 ** 31 - 1;

export const isText = (value: unknown, pattern: RegExp) => typeof value === 'string' && pattern.test(value.trim());

const connectionRules: Record<keyof ConnectionOptions, Rule> = {
  url: [
    'a URL like http://headgate-default:8080',
    (value) => isText(value, /^https?:\/\/[^/?#@][^?#@]*$/) && URL.canParse(String(value)),
  ],
  token: ['one line of ASCII', (value) => value === undefined || isText(value, /^[ -~]*$/)],
  tokenFile: ['the path of a file', (value) => value === undefined || isText(value, /./)],
  timeoutMs: [
    'a positive number of milliseconds',
    (value) => value === undefined || (typeof value === 'number' && value > 0 && value <= longestTimerMs),
  ],
};

/** Checks all of the options, since plain JavaScript has no compiler to catch a misspelt one, or the string "false". */
export function resolveConnection<T extends ConnectionOptions>(options: T, others: Rules<T>, defaultTimeoutMs: number): Connection {
  const rules: Record<string, Rule> = { ...connectionRules, ...others };
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(rules, name));
  if (unknown !== undefined) {
    throw new TypeError(`headgate: ${unknown} is not an option; there are ${Object.keys(rules).join(', ')}`);
  }
  for (const [name, [wanted, holds]] of Object.entries(rules)) {
    if (!holds(options[name as keyof T])) {
      throw new TypeError(`headgate: ${name} must be ${wanted}`);
    }
  }
  if (options.token?.trim() && options.tokenFile !== undefined) {
    throw new TypeError('headgate: set token or tokenFile, not both');
  }
  return {
    url: options.url.trim().replace(/\/+$/, ''),
    token: options.token?.trim() ?? '', // a token read from a file ends in a newline
    tokenFile: options.tokenFile,
    timeoutMs: options.timeoutMs ?? defaultTimeoutMs,
  };
}

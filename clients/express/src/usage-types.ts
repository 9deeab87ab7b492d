/** What a limit counts, if that is not requests. Money is in millionths. */
export type Unit = 'Tokens' | 'InputTokens' | 'OutputTokens' | 'Money';

/** Names the key whose usage is wanted. */
export interface UsageQuery {
  /** As status shows it, such as a consumer's name, and never a credential. */
  key: string;
  /** Narrows the answer to the limit of that name. */
  limit?: string | undefined;
  /** Picks the figures. The default is the consumer's own tier, or none. */
  tier?: string | undefined;
}

/** One key's allowance in one limit. It has no figures if the key's tier is free from the limit. */
export type Quota = { name: string; unit?: Unit } & ({ unlimited: true } | Allowance);

/** `used` and `remaining` come to `limit` and `granted`, unless the key is overdrawn or banned. */
interface Allowance {
  unlimited?: undefined;
  limit: number;
  used: number;
  granted: number;
  remaining: number;
  /** `limit` and `granted` together as a decimal, for money. */
  budget?: string;
  /** What is left as a decimal, for money. It is negative for an overdraft. */
  remainingBudget?: string;
  /** When the calendar period ends, or else when the whole allowance is back, in RFC 3339. */
  resetAt?: string;
  /** Present while the key is banned. */
  bannedUntil?: string;
}

/** Names the days and keys whose history is wanted. */
export interface HistoryQuery {
  /** The first day, such as `2026-11-01`. */
  from: string;
  /** The last day. */
  to: string;
  /**
   * As for usage, and it may be a revoked consumer's. It is required unless `allKeys` is set, so that
   * a name that is undefined by mistake does not get everyone's rows.
   */
  key?: string | undefined;
  allKeys?: boolean | undefined;
  /** Narrows the rows to the limit of that name. */
  limit?: string | undefined;
}

/** One key's use of one limit on one day. */
export interface HistoryRow {
  /** A date in the time zone of the limit's calendar, or else in UTC. */
  day: string;
  key: string;
  limit: string;
  /** The requests that were charged. */
  requests: number;
  /** What they were charged, in the unit. */
  cost: number;
  denied: number;
  unit?: Unit;
  /** `cost` as a decimal, for money. */
  spent?: string;
}

/** Adds to a key's allowance in the present period of a FixedWindow. */
export interface Grant {
  /** Names the grant within the policy, such as by an order's number. */
  id: string;
  /** As for usage. */
  key: string;
  /** As for usage. */
  tier?: string | undefined;
  /** The limit's name. It is needed if more than one FixedWindow can have the key. */
  limit?: string | undefined;
  /** A whole number in the limit's unit. Money is in millionths. */
  amount: number;
}

/** What came of a grant. */
export interface GrantResult {
  /** The grant had been made before, so this call added nothing. */
  repeated: boolean;
  /** The limit as it stands now. */
  quota: Quota;
}

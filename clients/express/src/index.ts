export { HeadgateError, type HeadgateErrorCode } from './error';
export { rateLimit } from './middleware';
export type { Attributes, Options } from './options';
export { setCost, setLimitCost, setUsage, type Usage } from './report';
export { UsageAPIError, UsageClient, type UsageClientOptions } from './usage-client';
export type { Grant, GrantResult, HistoryQuery, HistoryRow, Quota, Unit, UsageQuery } from './usage-types';

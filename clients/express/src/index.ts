export { HeadgateError, type HeadgateErrorCode } from './error';
export { setCost } from './hold';
export { rateLimit } from './middleware';
export type { Attributes, Options } from './options';

clientIP:
  header: X-Forwarded-For
  ipv6Prefix: 64
integration: Proxy
limits:
- algorithm: SlidingWindowCounter
  key:
  - from: ClientIP
  limit: 100
  mode: Enforce
  name: per-client
  onStoreError: Local
  whenKeyMissing: ClientIP
  windowMs: 60000
mode: Enforce
name: orders
namespace: default
response:
  headers: XRateLimit
  status: 429
targets:
- name: orders
topKeys: 5
version: 1

# 1,000 calls a day to a vendor's API, from all pods together. They call http://geocoder-ratelimited.
apiVersion: v1
kind: Service
metadata: {name: geocoder}
spec:
  type: ExternalName
  externalName: api.example.com
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: geocoder}
spec:
  targetRefs:
  - name: geocoder
    upstream: {scheme: HTTPS, host: api.example.com}
  onStoreError: Deny # a call that cannot be counted is not made
  limits:
  - name: daily
    algorithm: FixedWindow
    limit: 1000
    calendar: {period: Day, timeZone: America/Los_Angeles}

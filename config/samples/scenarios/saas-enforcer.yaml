# The enforcer of saas-plans.yaml. It keeps quotas and history on a volume, answers the
# seller's backend, and sends it warnings. docs/how-to/saas-plans.md makes the three Secrets.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata: {name: default}
spec:
  redis:
    managed: {maxMemory: 512Mi, storage: {size: 2Gi}}
  usageAPI:
    readTokenSecretRef: {name: usage-read}
    grantTokenSecretRef: {name: usage-grant}
  notifications:
    url: http://accounts/hooks/headgate
    signingSecretRef: {name: usage-hook}

# Keeps a Cloudflare IP list equal to an enforcer's bans and blocks. The job has no right in the
# cluster: its one token reads that list, and opens nothing else. docs/edge.md has the two Secrets.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata: {name: default}
spec:
  bans: {tokenSecretRef: {name: bans-token}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: edge-list}
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: edge-list}
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 240
      template:
        metadata: {labels: {app: edge-list}}
        spec:
          serviceAccountName: edge-list
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
          # If the list cannot be read in full, this fails, and the vendor's list stays as it is.
          initContainers:
          - name: export
            image: headgate-plugin:dev
            args:
            - export
            - cloudflare
            - --bans
            - --plan=pro
            - --bans-url=http://headgate-default:8080
            - --bans-token-file=/token/token
            - --to=/list/items.json
            volumeMounts: [{name: token, mountPath: /token, readOnly: true}, {name: list, mountPath: /list}]
            resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 256Mi}}
            securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          containers:
          - name: send
            image: curlimages/curl:8.11.1
            args:
            - --fail-with-body
            - --no-progress-meter
            - --request
            - PUT
            - --variable
            - "%API_TOKEN"
            - --expand-header
            - "Authorization: Bearer {{API_TOKEN}}"
            - --json
            - "@/list/items.json"
            - https://api.cloudflare.com/client/v4/accounts/$(ACCOUNT_ID)/rules/lists/$(LIST_ID)/items
            envFrom: [{secretRef: {name: cloudflare}}]
            volumeMounts: [{name: list, mountPath: /list, readOnly: true}]
            resources: {requests: {cpu: 10m, memory: 16Mi}, limits: {memory: 64Mi}}
            securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumes:
          - {name: token, secret: {secretName: bans-token}}
          - {name: list, emptyDir: {sizeLimit: 16Mi}}

--- # *v1.NetworkPolicy
metadata:
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/managed-by: headgate
    app.kubernetes.io/name: headgate
    headgate.dev/enforcer: default
  name: headgate-default-redis
  namespace: shop
  ownerReferences:
  - apiVersion: headgate.dev/v1alpha1
    controller: true
    kind: RateLimitEnforcer
    name: default
    uid: enforcer-uid
spec:
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/component: enforcer
          headgate.dev/enforcer: default
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: headgate-system
      podSelector:
        matchLabels:
          app.kubernetes.io/component: manager
          app.kubernetes.io/name: headgate
    ports:
    - port: 6379
      protocol: TCP
  podSelector:
    matchLabels:
      app.kubernetes.io/component: redis
      headgate.dev/enforcer: default
  policyTypes:
  - Ingress
--- # *v1.Service
metadata:
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/managed-by: headgate
    app.kubernetes.io/name: headgate
    headgate.dev/enforcer: default
  name: headgate-default-redis
  namespace: shop
  ownerReferences:
  - apiVersion: headgate.dev/v1alpha1
    controller: true
    kind: RateLimitEnforcer
    name: default
    uid: enforcer-uid
spec:
  ports:
  - appProtocol: tcp
    name: redis
    port: 6379
    protocol: TCP
    targetPort: redis
  selector:
    app.kubernetes.io/component: redis
    headgate.dev/enforcer: default
--- # *v1.Deployment
metadata:
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/managed-by: headgate
    app.kubernetes.io/name: headgate
    headgate.dev/enforcer: default
  name: headgate-default-redis
  namespace: shop
  ownerReferences:
  - apiVersion: headgate.dev/v1alpha1
    controller: true
    kind: RateLimitEnforcer
    name: default
    uid: enforcer-uid
spec:
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: redis
      headgate.dev/enforcer: default
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app.kubernetes.io/component: redis
        app.kubernetes.io/managed-by: headgate
        app.kubernetes.io/name: headgate
        headgate.dev/enforcer: default
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - --dir
        - /data
        - --appendonly
        - "yes"
        - --appendfsync
        - everysec
        - --save
        - ""
        - --maxmemory
        - "1073741824"
        - --maxmemory-policy
        - noeviction
        command:
        - redis-server
        - /etc/headgate/keys/redis.conf
        image: redis:8-alpine
        livenessProbe:
          exec:
            command:
            - sh
            - -c
            - export REDISCLI_AUTH="$(cat /etc/headgate/keys/password)"; redis-cli
              ping 2>&1 | grep -qE 'PONG|LOADING'
          failureThreshold: 6
          periodSeconds: 15
          timeoutSeconds: 10
        name: redis
        ports:
        - containerPort: 6379
          name: redis
          protocol: TCP
        readinessProbe:
          exec:
            command:
            - sh
            - -c
            - export REDISCLI_AUTH="$(cat /etc/headgate/keys/password)"; redis-cli
              ping 2>&1 | grep -qE 'PONG'
          failureThreshold: 6
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 2112Mi
          requests:
            cpu: 50m
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        startupProbe:
          exec:
            command:
            - sh
            - -c
            - export REDISCLI_AUTH="$(cat /etc/headgate/keys/password)"; redis-cli
              ping 2>&1 | grep -qE 'PONG|LOADING'
          failureThreshold: 120
          periodSeconds: 1
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /data
          name: data
        - mountPath: /etc/headgate/keys
          name: keys
          readOnly: true
      enableServiceLinks: false
      securityContext:
        fsGroup: 999
        runAsGroup: 999
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: data
        persistentVolumeClaim:
          claimName: headgate-default-redis
      - name: keys
        secret:
          items:
          - key: password
            path: password
          - key: redis.conf
            path: redis.conf
          secretName: headgate-default-keys-ca2fc41f
--- # *v1.PersistentVolumeClaim
metadata:
  labels:
    app.kubernetes.io/component: redis
    app.kubernetes.io/managed-by: headgate
    app.kubernetes.io/name: headgate
    headgate.dev/enforcer: default
  name: headgate-default-redis
  namespace: shop
  ownerReferences:
  - apiVersion: headgate.dev/v1alpha1
    controller: true
    kind: RateLimitEnforcer
    name: default
    uid: enforcer-uid
spec:
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 5Gi
  storageClassName: fast

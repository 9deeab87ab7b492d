metadata:
  labels:
    app: web
    headgate.dev/sidecar: "true"
spec:
  containers:
  - name: quic
    ports:
    - containerPort: 443
      name: http
      protocol: UDP
    resources: {}
  - name: app
    ports:
    - containerPort: 8080
      name: http-app2
    - containerPort: 18470
      name: http-app
    - containerPort: 9090
      name: metrics
    readinessProbe:
      grpc:
        port: 18472
        service: null
    resources: {}
  - name: second
    ports:
    - containerPort: 8081
      name: http-app2
    readinessProbe:
      httpGet:
        port: http-app2
    resources: {}
  initContainers:
  - command:
    - /sidecar
    env:
    - name: HEADGATE_SIDECAR
      value: '{"ports":[{"name":"http","listen":18471,"forward":8080,"enforcer":"headgate-shared.headgate-system.svc:8083","tokenFile":"/var/run/secrets/kubernetes.io/serviceaccount/headgate-system.shared.token"},{"name":"long-admin-port","listen":18473,"forward":9000,"enforcer":"headgate-own.shop.svc:8083","tokenFile":"/var/run/secrets/kubernetes.io/serviceaccount/shop.own.token","denyWhenUnreachable":true},{"name":"long-admin-pipe","listen":18474,"forward":9001,"enforcer":"headgate-own.shop.svc:8083","tokenFile":"/var/run/secrets/kubernetes.io/serviceaccount/shop.own.token","denyWhenUnreachable":true}],"labelsFile":"/var/run/secrets/kubernetes.io/serviceaccount/labels","probePort":18475}'
    - name: HEADGATE_RENAMED_PORTS
      value: '{"http":"http-app2","long-admin-pipe":"long-admin-app2","long-admin-port":"long-admin-app"}'
    - name: POD_IP
      valueFrom:
        fieldRef:
          apiVersion: v1
          fieldPath: status.podIPs
    image: headgate:1
    lifecycle:
      preStop:
        exec:
          command:
          - /sidecar
          - drain
    name: headgate-sidecar
    ports:
    - containerPort: 18471
      name: http
      protocol: TCP
    - containerPort: 18473
      name: long-admin-port
      protocol: TCP
    - containerPort: 18474
      name: long-admin-pipe
      protocol: TCP
    - containerPort: 18475
      name: headgate-stats
      protocol: TCP
    resources:
      requests:
        cpu: 10m
        memory: 20Mi
    restartPolicy: Always
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    startupProbe:
      exec:
        command:
        - /sidecar
        - ready
      failureThreshold: 120
      periodSeconds: 1
      timeoutSeconds: 5
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: headgate-sidecar
      readOnly: true
  - name: setup
    resources: {}
  - name: proxy
    ports:
    - containerPort: 9000
      name: long-admin-app
    - containerPort: 9001
      name: long-admin-app2
    resources: {}
    restartPolicy: Always
    startupProbe:
      tcpSocket:
        port: long-admin-app
  securityContext:
    seccompProfile:
      localhostProfile: web
      type: Localhost
  serviceAccountName: web
  volumes:
  - name: data
  - name: headgate-sidecar
    projected:
      sources:
      - downwardAPI:
          items:
          - fieldRef:
              apiVersion: v1
              fieldPath: metadata.labels
            path: labels
      - serviceAccountToken:
          audience: headgate.dev/headgate-system/shared
          expirationSeconds: 86400
          path: headgate-system.shared.token
      - serviceAccountToken:
          audience: headgate.dev/shop/own
          expirationSeconds: 86400
          path: shop.own.token
status: {}

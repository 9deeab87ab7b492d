metadata:
  labels:
    app: web
    headgate.dev/sidecar: "true"
spec:
  containers:
  - lifecycle:
      postStart:
        httpGet:
          path: /start
          port: 80
      preStop:
        httpGet:
          path: /stop
          port: http-app
    livenessProbe:
      httpGet:
        path: /
        port: http-app
    name: app
    ports:
    - containerPort: 80
      hostPort: 8080
      name: http-app
      protocol: TCP
    readinessProbe:
      httpGet:
        path: /
        port: http-app
    resources: {}
    startupProbe:
      tcpSocket:
        port: http-app
  imagePullSecrets:
  - name: own
  - name: headgate
  initContainers:
  - command:
    - /sidecar
    env:
    - name: HEADGATE_SIDECAR
      value: '{"ports":[{"name":"http","listen":18470,"forward":80,"enforcer":"headgate-shared.headgate-system.svc:8083","tokenFile":"/var/run/secrets/kubernetes.io/serviceaccount/headgate-system.shared.token"}],"labelsFile":"/var/run/secrets/kubernetes.io/serviceaccount/labels","probePort":18471}'
    - name: HEADGATE_RENAMED_PORTS
      value: '{"http":"http-app"}'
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
    - containerPort: 18470
      name: http
      protocol: TCP
    - containerPort: 18471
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
  serviceAccountName: web
  volumes:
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
status: {}

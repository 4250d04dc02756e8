# Answers requests. Each replica has a volume, which keeps its journal of decisions when its pod is deleted.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: logitd
spec:
  selector:
    matchLabels: {app: logitd, role: scoring}
  serviceName: logitd-pods
  podManagementPolicy: Parallel
  template:
    metadata:
      labels: {app: logitd, role: scoring}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: logitd, role: scoring}
      containers:
        - name: logitd
          image: logitd
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            # LOGITD_DATABASE_URL, LOGITD_STORAGE_URL and the AWS_* variables.
            - secretRef: {name: logitd}
          env:
            - {name: LOGITD_ADMIN_KEY_FILE, value: /keys/admin}
            - {name: LOGITD_READ_KEY_FILE, value: /keys/read}
            - {name: LOGITD_SCORE_KEY_FILE, value: /keys/score}
            - {name: LOGITD_WORKERS, value: "0"}
            - {name: LOGITD_DRAIN_SECONDS, value: "10"}
            # A balancer must be the one to close an idle connection. Google Cloud's waits longest, at 600 seconds.
            - {name: LOGITD_IDLE_TIMEOUT, value: "620"}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            # A CPU limit would let an upload use up the quota and stall scoring.
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: logitd-keys}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}

# Runs the fits, so that they neither slow scoring nor drive its autoscaler. It takes no requests, and so has no journal.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: logitd-fitting
spec:
  replicas: 1
  selector:
    matchLabels: {app: logitd, role: fitting}
  template:
    metadata:
      labels: {app: logitd, role: fitting}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: logitd
          image: logitd
          ports:
            - {name: http, containerPort: 8080}
          envFrom:
            # LOGITD_DATABASE_URL, LOGITD_STORAGE_URL and the AWS_* variables.
            - secretRef: {name: logitd}
          env:
            # Only Prometheus calls it.
            - {name: LOGITD_READ_KEY_FILE, value: /keys/read}
            - {name: LOGITD_DRAIN_SECONDS, value: "0"}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 10Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: data
          emptyDir: {}
        - name: keys
          secret:
            secretName: logitd-keys
            items: [{key: read, path: read}]

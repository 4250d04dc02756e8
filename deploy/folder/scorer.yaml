apiVersion: apps/v1
kind: Deployment
metadata:
  name: logitd-scorer
spec:
  replicas: 2
  selector:
    matchLabels: {app: logitd-scorer}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: logitd-scorer}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: logitd
          image: logitd
          ports:
            - {name: http, containerPort: 8080}
          env:
            - {name: LOGITD_MODELS, value: /models}
            - {name: LOGITD_READ_KEY_FILE, value: /keys/read}
            - {name: LOGITD_SCORE_KEY_FILE, value: /keys/score}
            # A balancer must be the one to close an idle connection.
            - {name: LOGITD_IDLE_TIMEOUT, value: "620"}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            # Room for a few batches of the largest size.
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: models
          configMap: {name: logitd-models}
        - name: keys
          secret: {secretName: logitd-keys}
---
apiVersion: v1
kind: Service
metadata:
  name: logitd-scorer
spec:
  selector: {app: logitd-scorer}
  ports:
    - {name: http, port: 80, targetPort: http}

apiVersion: v1
kind: Service
metadata:
  name: logitd
spec:
  selector: {app: logitd, role: scoring}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# These two name every pod, so that Prometheus scrapes each one, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: logitd-pods
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: logitd, role: scoring}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: v1
kind: Service
metadata:
  name: logitd-fitting
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: logitd, role: fitting}
  ports:
    - {name: http, port: 8080, targetPort: http}

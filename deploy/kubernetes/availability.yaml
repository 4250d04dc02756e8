apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: logitd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: logitd, role: scoring}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: logitd
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: logitd}
  minReplicas: 3
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}

# Put the exports in models/, list them here, and create the secret `logitd-keys`. See docs/folder.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [scorer.yaml]
# The ConfigMap's name gets a hash of its files, so a new model is a rollout, which `kubectl rollout undo` takes back.
configMapGenerator:
  - name: logitd-models
    files: [models/credit.json]
images:
  - name: logitd
    newName: logitd
    newTag: "0.3.0"

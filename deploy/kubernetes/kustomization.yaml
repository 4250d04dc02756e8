# Set the image, and create the secrets `logitd` and `logitd-keys` first. See docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [scoring.yaml, fitting.yaml, service.yaml, availability.yaml]
images:
  - name: logitd
    newName: logitd
    newTag: "0.3.0"

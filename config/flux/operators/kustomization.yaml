apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../argocd/application/operators.yaml
# By this label the check knows what Flux will prune.
labels:
  - pairs:
      app.kubernetes.io/part-of: my-operators

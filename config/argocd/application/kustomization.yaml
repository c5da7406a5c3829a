# An Argo CD Application that checks its Subscriptions before it syncs them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - operators.yaml
  - job.yaml

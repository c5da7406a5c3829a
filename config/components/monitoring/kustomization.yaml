# Scraping and alerts. Needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - servicemonitor.yaml
  - alerts.yaml
labels:
  - pairs:
      app.kubernetes.io/name: subgate

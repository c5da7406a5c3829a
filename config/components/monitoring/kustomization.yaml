# Scraping, alerts and a Grafana dashboard. Needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - servicemonitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: subgate-dashboard
    namespace: subgate-system
    files: [subgate.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      # Grafana's sidecar loads the ConfigMaps with this label.
      labels: {grafana_dashboard: "1"}
labels:
  - pairs:
      app.kubernetes.io/name: subgate

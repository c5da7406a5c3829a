# Lets the gate validate existing custom resources against an upgrade's schema.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
labels:
  - pairs:
      app.kubernetes.io/name: subgate

# Lets the gate check private images with the pull secrets of any namespace.
# RBAC cannot tell a pull secret from any other: this grants get on all Secrets.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
labels:
  - pairs:
      app.kubernetes.io/name: subgate

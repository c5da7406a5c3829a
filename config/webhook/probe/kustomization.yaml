# Where the gate asks a node to pull. It is a component so that components/node-probe can add it back on OpenShift.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - probe.yaml

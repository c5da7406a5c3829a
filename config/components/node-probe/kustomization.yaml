# Has a node pull an image that the gate could not, in every mode and on OpenShift too. See docs/images.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - reset
  - ../../webhook/probe
patches:
  # The last of a repeated flag counts.
  - target: {kind: Deployment, name: subgate}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --probe-namespace=subgate-probe
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --probe-when=always

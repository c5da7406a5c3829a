# While the gate is down, no Subscription or ClusterExtension can be created or have its spec changed.
# The other webhooks stay open.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ValidatingWebhookConfiguration, name: subgate}
    patch: |-
      - op: replace
        path: /webhooks/0/failurePolicy
        value: Fail

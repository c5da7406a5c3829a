# For Kubernetes 1.28 and 1.29, which serve no ValidatingAdmissionPolicies. Only RBAC then confines the gate's account.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ValidatingAdmissionPolicy.*, name: subgate-.*}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}

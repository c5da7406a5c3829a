# The gate on OpenShift: a certificate from the service CA, the cluster's image
# settings and global pull secret, and openshift-marketplace as the global namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../webhook
  - rbac.yaml
components:
  - ../../components/mounted-certificate
labels:
  - pairs:
      app.kubernetes.io/name: subgate
patches:
  # The gate reads how these nodes pull, so it needs no probe.
  - target: {name: subgate-probe}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}
  - target: {kind: Deployment, name: subgate}
    patch: |-
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --probe-namespace=subgate-probe}
      - {op: remove, path: /spec/template/spec/containers/0/args/1}
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --probe-when=before-denial}
      - {op: remove, path: /spec/template/spec/containers/0/args/1}
  # A hosted control plane has no catalog operator in the cluster, from which to learn it.
  - target: {kind: Deployment, name: subgate}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --catalog-namespace=openshift-marketplace
  - target: {name: subgate-catalog-secrets}
    patch: |-
      - op: replace
        path: /metadata/namespace
        value: openshift-marketplace
  - patch: |-
      apiVersion: v1
      kind: Service
      metadata:
        name: subgate
        namespace: subgate-system
        annotations:
          service.beta.openshift.io/serving-cert-secret-name: subgate-tls
  - target: {group: admissionregistration.k8s.io, name: subgate}
    patch: |-
      kind: Any
      metadata:
        name: any
        annotations:
          service.beta.openshift.io/inject-cabundle: "true"

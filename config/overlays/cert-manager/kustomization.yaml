# The gate with a certificate from an installed cert-manager.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../webhook
  - certificates.yaml
components:
  - ../../components/mounted-certificate
labels:
  - pairs:
      app.kubernetes.io/name: subgate
patches:
  - target: {group: admissionregistration.k8s.io, name: subgate}
    patch: |-
      kind: Any
      metadata:
        name: any
        annotations:
          cert-manager.io/inject-ca-from: subgate-system/subgate-tls

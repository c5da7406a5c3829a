# Serves the certificate in the Secret subgate-tls, which something else issues
# and injects. The gate loses its rights to write Secrets and webhook configurations.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {name: subgate-certificates}
    patch: |-
      $patch: delete
      kind: Any
      metadata: {name: any}
  - target: {kind: Deployment, name: subgate}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --cert-dir=/etc/subgate/tls
  - patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: subgate, namespace: subgate-system}
      spec:
        template:
          spec:
            containers:
              - name: subgate
                volumeMounts:
                  - {name: tls, mountPath: /etc/subgate/tls, readOnly: true}
            volumes:
              - name: tls
                secret: {secretName: subgate-tls}

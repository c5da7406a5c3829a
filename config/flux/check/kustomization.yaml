# The Job that Argo CD runs as a hook.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../argocd/application/job.yaml
patches:
  - target: {kind: Job}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args/2
        value: --sync=kustomization/flux-system/operators # the Kustomization to check
      # Kubernetes fills in the selector and never lets it change, so Flux has to make the Job anew at every reconciliation.
      - op: add
        path: /spec/selector
        value: {matchLabels: {job-name: subgate-check}}

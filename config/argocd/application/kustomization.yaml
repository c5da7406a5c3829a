# An Argo CD Application that checks its Subscriptions before it syncs them.
# Copy this folder, and put your own manifests in operators.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - operators.yaml
  - job.yaml
# By this label the check knows what the sync will prune. Pick a value that no
# other Application has, here and in job.yaml.
labels:
  - pairs:
      app.kubernetes.io/part-of: my-operators
images:
  - name: subgate
    newName: registry.example.com/subgate
    newTag: v0.1.0
# A hook is not given the manifests of its sync, so an earlier hook carries them in.
configMapGenerator:
  - name: subgate-check
    namespace: subgate-check
    files:
      - operators.yaml
    options:
      disableNameSuffixHash: true
      annotations:
        argocd.argoproj.io/hook: PreSync
        argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
        # A client-side apply would copy the files into an annotation, which holds 256 KiB.
        argocd.argoproj.io/sync-options: ServerSideApply=true
        argocd.argoproj.io/sync-wave: "-1"

# The Job that Argo CD runs as a hook. The ConfigMap's name changes with the manifests, and with it the Job.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../argocd/application/job.yaml
images:
  - name: subgate
    newName: registry.example.com/subgate
    newTag: v0.1.0
configMapGenerator:
  - name: subgate-check
    namespace: subgate-check
    files:
      - ../../argocd/application/operators.yaml

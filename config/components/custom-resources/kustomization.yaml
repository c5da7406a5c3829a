# Adds nothing: config/webhook reads custom resources already. A kustomization may still name it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: []

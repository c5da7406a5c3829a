# Flux applies a revision of the second only once the first has passed at that revision.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: operators-check
  namespace: flux-system
spec:
  interval: 10m
  retryInterval: 30s
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./flux/check
  prune: true
  # A Job cannot be changed, so new manifests need a new one.
  force: true
  wait: true
  timeout: 10m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: operators
  namespace: flux-system
spec:
  interval: 10m
  retryInterval: 30s
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./flux/operators
  prune: true
  dependsOn: [{name: operators-check}]
  wait: true
  timeout: 10m
  # Also fail on a verdict that was only a warning, or that came later.
  healthCheckExprs:
    - apiVersion: operators.coreos.com/v1alpha1
      kind: Subscription
      failed: metadata.?annotations['subgate.io/verdict'].orValue('') == 'broken'
      current: status.?installedCSV.orValue('') != ''
    - apiVersion: olm.operatorframework.io/v1
      kind: ClusterExtension
      failed: >-
        metadata.?annotations['subgate.io/verdict'].orValue('') == 'broken' ||
        status.?conditions.orValue([]).exists(c, c.type == 'Progressing' && c.reason == 'Blocked' && c.observedGeneration == metadata.generation)
      current: >-
        metadata.?annotations['subgate.io/verdict'].orValue('') != 'waiting' &&
        status.?conditions.orValue([]).exists(c, c.type == 'Progressing' && c.reason == 'Succeeded' && c.observedGeneration == metadata.generation)

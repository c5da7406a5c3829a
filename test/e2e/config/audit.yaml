# The gate's audit annotations carry each finding's class, which the warnings do not.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    verbs: [create, update, patch, delete]
    resources:
      - {group: operators.coreos.com, resources: [subscriptions, subscriptions/status, installplans, catalogsources, operatorgroups]}
      - {group: olm.operatorframework.io, resources: [clusterextensions, clustercatalogs]}

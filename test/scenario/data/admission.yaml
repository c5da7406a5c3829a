name: pod-security-restricted
about: A plain pod meets a namespace that enforces restricted.
labels: {pod-security.kubernetes.io/enforce: restricted}
gate: {findings: [PodSecurityViolated=Advisory], mentions: [allowPrivilegeEscalation, enforce=baseline]}
olm: {stalls: [violates PodSecurity]}
---
name: pod-security-baseline
about: The same pod is within baseline.
labels: {pod-security.kubernetes.io/enforce: baseline}
---
name: pod-security-config-host-path
about: The Subscription adds a host path, which baseline forbids.
labels: {pod-security.kubernetes.io/enforce: baseline}
subscription: {config: {volumes: [{name: host, hostPath: {path: /etc}}]}}
gate: {findings: [PodSecurityViolated=Advisory], mentions: [hostPath, enforce=privileged]}
olm: {stalls: [violates PodSecurity]}
---
name: pod-security-warn-only
about: The namespace only warns.
labels: {pod-security.kubernetes.io/warn: restricted}
---
name: pod-security-met
about: The operator's pod, the catalog's and the one that unpacks are all within restricted.
only: node
labels: {pod-security.kubernetes.io/enforce: restricted}
catalog: {restricted: true}
bundles:
- pod:
    securityContext: {runAsNonRoot: true, runAsUser: 1001, seccompProfile: {type: RuntimeDefault}}
    containers: [{name: operator, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
---
name: catalog-pod-refused
about: A catalog in legacy mode is in a restricted namespace.
only: node
labels: {pod-security.kubernetes.io/enforce: restricted}
catalog: {state: pod-refused}
gate: {findings: [CatalogStarting=Waiting], mentions: [violates PodSecurity, securityContextConfig]}
olm: {stalls: [violates PodSecurity]}
---
name: quota-sidecar-unspecified
about: A sidecar has no requests, under a quota on requests.
bundles: [{sidecars: [{}], pod: {containers: [{name: operator, resources: {requests: {cpu: 1m}}}]}}]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {requests.cpu: "1"}}}]
gate: {findings: [QuotaExceeded=Advisory], mentions: [requests.cpu, sidecar, 'spec.config.resources: {"requests":{"cpu":"1m"}}']}
olm: {stalls: [must specify requests.cpu]}
---
name: quota-requests-in-config
about: The requests are given only in spec.config.
bundles: [{sidecars: [{}]}]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {requests.cpu: "1"}}}]
subscription: {config: {resources: {requests: {cpu: 1m}}}}
---
name: quota-init-unspecified
about: spec.config does not reach an init container.
bundles: [{initContainers: [{}]}]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {requests.cpu: "1"}}}]
subscription: {config: {resources: {requests: {cpu: 1m}}}}
gate: {findings: [QuotaExceeded=Advisory], mentions: [LimitRange], omits: [spec.config]}
olm: {stalls: [must specify requests.cpu]}
---
name: quota-requests-by-default
about: A LimitRange gives the requests.
objects:
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {requests.cpu: "1"}}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: $name}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1m}}]}}
---
name: quota-memory-exceeded
about: The pod's limit is above the quota.
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {limits.memory: 1Gi}}}]
subscription: {config: {resources: {requests: {memory: 1Mi}, limits: {memory: 2Gi}}}}
gate: {findings: [QuotaExceeded=Advisory], mentions: [limits.memory needs 2Gi]}
olm: {stalls: [exceeded quota]}
---
name: quota-pods-too-few
about: Two replicas must both be ready, and the quota allows one pod.
bundles: [{replicas: 2}]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {pods: "1"}}}]
gate: {findings: [QuotaExceeded=Waiting], mentions: [pods needs 2]}
olm: {stalls: [exceeded quota]}
---
name: quota-pods-enough
about: One of two replicas may be unavailable, so one pod will do.
bundles: [{replicas: 2, deployment: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}}]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {pods: "1"}}}]
---
name: quota-other-scope
about: The quota that is used up counts only pods with a deadline.
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {pods: "0"}, scopes: [Terminating]}}]
---
name: quota-no-deployments
about: The quota allows no Deployment.
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {count/deployments.apps: "0"}}}]
gate: {findings: [QuotaExceeded=Advisory], mentions: [count/deployments.apps]}
olm: {stalls: [exceeded quota]}
---
name: quota-no-room-to-surge
about: An upgrade must start its pod beside the old one, which fills the quota.
only: node
bundles: [{}, {channels: [next], skips: [1.0.0]}]
objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {pods: "1"}}}]
before:
- install: {}
- {patch: {apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}}, until: "used:map[pods:1]"}
subscription: {channel: next}
gate: {findings: [QuotaExceeded=Waiting], mentions: [1 of 1 used]}
olm: {stalls: [exceeded quota]}
---
name: unpack-pod-over-quota
about: The catalog's namespace has no room for the pod that unpacks the bundle. The operator's pod is not counted.
catalog: {}
before: [{create: {apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {pods: "0"}, scopes: [NotBestEffort]}}}]
gate: {findings: [UnpackPodRefused=Waiting], mentions: [pods needs 1]}
olm: {stalls: [exceeded quota]}
---
name: unpack-pod-without-limits
about: A quota on limits is in the catalog's namespace, and OLM's unpack pod has none.
catalog: {}
before: [{create: {apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {limits.memory: 1Gi}}}}]
subscription: {config: {resources: {requests: {memory: 1Mi}, limits: {memory: 64Mi}}}}
gate: {findings: [UnpackPodRefused=Advisory], mentions: [requires limits.memory]}
olm: {stalls: [must specify limits.memory]}
---
name: unpack-pod-limits-by-default
about: A LimitRange gives it limits.
catalog: {}
before: [{create: {apiVersion: v1, kind: ResourceQuota, metadata: {name: limits, namespace: $name}, spec: {hard: {limits.memory: 1Gi}}}}, {create: {apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: $name}, spec: {limits: [{type: Container, default: {memory: 128Mi}}]}}}]
---
name: limit-range-maximum
about: The pod's limit is above a LimitRange's maximum.
bundles: [{pod: {containers: [{name: operator, resources: {requests: {memory: 1Mi}, limits: {memory: 2Gi}}}]}}]
objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: $name}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}]
gate: {findings: [LimitRangeViolated=Advisory], mentions: [limits.memory 2Gi, '"limits":{"memory":"1Gi"}']}
olm: {stalls: [maximum memory usage per Container is 1Gi]}
---
name: limit-range-met-by-config
about: The Subscription has the fix that the gate gives for that.
bundles: [{pod: {containers: [{name: operator, resources: {requests: {memory: 1Mi}, limits: {memory: 2Gi}}}]}}]
objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: $name}, spec: {limits: [{type: Container, max: {memory: 1Gi}}]}}]
subscription: {config: {resources: {requests: {memory: 1Mi}, limits: {memory: 1Gi}}}}
---
name: limit-range-default-too-low
about: The default limit is below the pod's request.
objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: bounds, namespace: $name}, spec: {limits: [{type: Container, default: {memory: 128Mi}}]}}]
subscription: {config: {resources: {requests: {memory: 200Mi}}}}
gate: {findings: [LimitRangeViolated=Advisory], mentions: [default limit of 128Mi]}
olm: {stalls: [must be less than or equal to memory limit]}
---
name: namespace-selector-conflict
about: The pod selects another value of a label than its namespace does.
annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=apps}
bundles: [{nodeSelector: {pool: infra}}]
gate: {findings: [PlacementRefused=Advisory, NoMatchingNode=Advisory], mentions: [pool=apps]}
olm: {stalls: [conflicts with its namespace node label selector]}
---
name: namespace-selector-unmatched
about: No node has the label that the namespace selects.
annotations: {scheduler.alpha.kubernetes.io/node-selector: pool=apps}
gate: {findings: [NoMatchingNode=Advisory], mentions: ["the namespace's node selector"]}
olm: {stalls: [didn't match Pod's node affinity/selector]}
---
name: namespace-selector-met
about: The node has that label, and the namespace allows the pod's tolerations.
annotations: {scheduler.alpha.kubernetes.io/node-selector: kubernetes.io/os=linux, scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"operator": "Exists"}]'}
bundles: [{pod: {tolerations: [{key: dedicated, operator: Exists}]}}]
---
name: toleration-forbidden
about: The namespace allows one toleration, and so not those that the API server gives every pod.
annotations: {scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"key": "dedicated", "operator": "Exists"}]'}
gate: {findings: [PlacementRefused=Advisory], mentions: [node.kubernetes.io/not-ready]}
olm: {stalls: [conflict with its namespace whitelist]}

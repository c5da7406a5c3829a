name: config-added-while-stuck
about: The gate's fix is added to an install that is already stuck. OLM leaves the Deployment as it is.
only: node
bundles: [{replicas: 2, pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: $name}}}]}}}}]
before: [{install: {}, stuck: true}]
subscription: {config: {affinity: {podAntiAffinity: {}}}}
gate: {findings: [ConfigNotApplied=Advisory], mentions: [kubectl subgate repair]}
olm: {stalls: [didn't match pod anti-affinity]}
then:
- {verdicts: [{findings: [OperatorDown=Waiting, ConfigNotApplied=Advisory]}], explain: "stuck: OLM has not applied spec.config"}
- {fix: ConfigNotApplied, olm: {installs: [$name.v1.0.0]}, verdicts: [{}]}
---
name: config-blocked-by-first-pods
about: The Deployment has spec.config at last, but a pod from before that keeps the new ones off the node.
only: node
bundles: [{replicas: 2, pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: $name}}}]}}}}]
before:
- {install: {}, stuck: true}
- patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: $name, namespace: $name}}
  until: "availableReplicas:1"
# This spares the five minutes after which OLM makes the same change.
- patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: $name, namespace: $name}, spec: {template: {spec: {affinity: null}}}}
  until: " replicas:3"
subscription: {config: {affinity: {podAntiAffinity: {}}}}
gate: {findings: [ConfigNotApplied=Advisory]}
olm: {stalls: [didn't satisfy existing pods anti-affinity]}
then: [{fix: ConfigNotApplied, olm: {installs: [$name.v1.0.0]}, verdicts: [{}]}]
---
name: config-added-after-deadline
about: spec.config replaces a volume whose claim is missing, but the Deployment is past its deadline, and OLM has given up.
only: node
bundles: [{pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}]
before:
- {install: {}, stuck: true}
- patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: $name, namespace: $name}, spec: {progressDeadlineSeconds: 1}}
  until: ProgressDeadlineExceeded
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: $name.v1.0.0, namespace: $name}}
  until: InstallCheckFailed
subscription: {config: {volumes: [{name: data, emptyDir: {}}]}}
gate: {findings: [InstallFailed=Waiting, ConfigNotApplied=Advisory]}
olm: {stalls: [exceeded its progress deadline]}
then:
- {explain: "stuck: OLM has not applied spec.config"}
- {fix: ConfigNotApplied, olm: {installs: [$name.v1.0.0]}, verdicts: [{}]}
---
name: config-refused-once-running
about: A running operator gets a spec.config that the API server refuses. That is only warned of.
only: node
then:
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name}, spec: {config: {volumeMounts: [{name: data, mountPath: /data}]}}}
  answer: {findings: [DeploymentInvalid=Broken], admitted: true, mentions: [spec.config]}
  olm: {stalls: ['Not found: "data"']}
  verdicts: [{findings: [DeploymentInvalid=Broken]}]
---
name: config-accepted-once-running
about: A running operator gets a sound spec.config.
only: node
then:
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name}, spec: {config: {volumes: [{name: data, emptyDir: {}}], volumeMounts: [{name: data, mountPath: /data}]}}}
  answer: {}
- patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: $name, namespace: $name}}
  until: "observedGeneration:2"
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]

name: v1-operator-image-missing
about: The operator's image is missing, and OLM reports it installed.
bundles: [{operator: {missing: true}}]
v1: {}
gate: {findings: [ImageNotFound=Broken], mentions: ["operator:v1.0.0"]}
olm: {stalls: ["installed: $name.v1.0.0", ImagePull]}
---
name: v1-init-image-missing
about: An init container's image is missing.
bundles: [{initContainers: [{missing: true}]}]
v1: {}
gate: {findings: [ImageNotFound=Broken], mentions: ["init:v1.0.0"]}
olm: {stalls: [ImagePull]}
---
name: v1-operand-image-missing
about: Only an operand's image is missing, so the operator runs.
bundles: [{operands: [{missing: true}]}]
v1: {}
gate: {findings: [ImageNotFound=Advisory]}
---
name: v1-operator-mirrored
about: The node pulls the operator through its mirror.
bundles: [{operator: {registry: mirrored}}]
v1: {}
---
name: v1-operator-private
about: The manager's login does nothing for the node.
bundles: [{operator: {registry: private}}]
v1: {configured: true}
gate: {findings: [ImageUnauthorized=Unverified]}
olm: {stalls: [ImagePull]}
---
name: v1-operator-login
about: The pod names a pull secret of its namespace.
bundles: [{operator: {registry: private}, pullSecrets: [login]}]
secrets: [{name: login}]
v1: {}
---
name: v1-operator-foreign
about: The operator's index has no image for the node.
bundles: [{operator: {index: [foreign]}}]
v1: {}
gate: {findings: [ImagePlatformMissing=Broken]}
olm: {stalls: [no match for platform]}
---
name: v1-pod-security
about: A plain pod meets a namespace that enforces restricted, and OLM reports it installed.
labels: {pod-security.kubernetes.io/enforce: restricted}
v1: {}
gate: {findings: [PodSecurityViolated=Advisory]}
olm: {stalls: ["installed: $name.v1.0.0", violates PodSecurity]}
then:
- verdicts: [{findings: [OperatorDown=Waiting, PodSecurityViolated=Advisory], mentions: [PodSecurity]}]
---
name: v1-pod-security-baseline
about: The same pod is within baseline.
labels: {pod-security.kubernetes.io/enforce: baseline}
v1: {}
---
name: v1-secret-missing
about: The pod takes variables from a Secret, which comes late.
bundles: [{pod: {containers: [{name: operator, envFrom: [{secretRef: {name: cloud}}]}]}}]
v1: {}
gate: {findings: [PodReferenceMissing=Waiting], mentions: ['Secret "cloud"']}
olm: {stalls: ['secret "cloud" not found']}
then:
- run: [{line: kubectl -n $name create secret generic cloud}]
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
---
name: v1-no-matching-node
about: The pod asks for a label that no node has.
bundles: [{nodeSelector: {accelerator: absent}}]
v1: {}
gate: {findings: [NoMatchingNode=Advisory]}
olm: {stalls: [Unschedulable]}

name: v1-upgrade-good
about: The next version adds an optional field, a value to an enum and a description.
bundles:
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string, enum: [small]}}}}
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string, enum: [small, large], description: How big.}, colour: {type: string}}}}
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
---
name: v1-upgrade-no-edge
about: The pinned version is two hops on. The range that the gate gives gets there.
bundles: [{}, {}, {}]
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.2.0}}}
gate: {findings: [VersionNotFound=Broken], mentions: ['">1.0.0 <=1.2.0"']}
olm: {stalls: [error upgrading, no bundles found]}
then:
- extension: {catalog: {version: ">1.0.0 <=1.2.0"}}
  olm: {installs: [$name.v1.2.0]}
  verdicts: [{}]
---
name: v1-upgrade-by-skips
about: The version two hops on skips the installed one.
bundles: [{}, {}, {skips: [1.0.0]}]
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.2.0}}}
---
name: v1-jump-self-certified
about: SelfCertified needs no edge.
bundles: [{}, {}, {}]
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.2.0, upgradeConstraintPolicy: SelfCertified}}}
---
name: v1-downgrade
about: The pinned version is below the installed one.
bundles: [{}, {}]
v1: {installed: [{}], extension: {catalog: {version: 1.0.0}}}
gate: {findings: [VersionNotFound=Broken], mentions: [does not downgrade, SelfCertified]}
olm: {stalls: [error upgrading, no bundles found]}
---
name: v1-downgrade-self-certified
about: SelfCertified allows that.
bundles: [{}, {}]
v1: {installed: [{}], extension: {catalog: {version: 1.0.0, upgradeConstraintPolicy: SelfCertified}}}
olm: {installs: [$name.v1.0.0]}
---
name: v1-crd-field-required
about: The next version requires a new field. No resource exists.
bundles:
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string}}}}
- {provides: [Widget.$name.test], schema: {type: object, required: [size], properties: {size: {type: string}}}}
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
gate: {findings: [CRDUpgradeUnsafe=Broken], mentions: [size]}
olm: {stalls: [new required fields]}
---
name: v1-crd-check-off
about: The same change goes in with OLM's check turned off.
bundles:
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string}}}}
- {provides: [Widget.$name.test], schema: {type: object, required: [size], properties: {size: {type: string}}}}
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}, spec: {install: {preflight: {crdUpgradeSafety: {enforcement: None}}}}}}
---
name: v1-crd-field-removed
about: The next version drops a field.
bundles:
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string}, colour: {type: string}}}}
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string}}}}
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
gate: {findings: [CRDUpgradeUnsafe=Broken], mentions: [colour]}
olm: {stalls: [removed field]}
---
name: v1-crd-change-unclassified
about: The next version adds a format, which OLM cannot classify.
bundles:
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string}}}}
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: string, format: date}}}}
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
gate: {findings: [CRDUpgradeUnsafe=Broken], mentions: [size]}
olm: {stalls: [unhandled changes]}
---
name: v1-crd-limit-loosened
about: The next version raises a maximum.
bundles:
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: integer, maximum: 5}}}}
- {provides: [Widget.$name.test], schema: {type: object, properties: {size: {type: integer, maximum: 9}}}}
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
---
name: v1-selector-changed
about: The next version changes its Deployment's selector.
bundles: [{}, {deployment: {spec: {selector: {matchLabels: {part: a}}, template: {metadata: {labels: {part: a}}}}}}]
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
gate: {findings: [DeploymentSelectorChanged=Broken]}
olm: {stalls: [field is immutable]}
---
name: v1-upgrade-image-missing
about: The next version's image is missing, and OLM reports it installed.
bundles: [{}, {operator: {missing: true}}]
v1: {installed: [{catalog: {version: 1.0.0}}], extension: {catalog: {version: 1.1.0}}}
gate: {findings: [ImageNotFound=Broken], mentions: ["operator:v1.1.0"]}
olm: {stalls: ["installed: $name.v1.1.0", ImagePull]}
---
name: v1-upgrade-through-broken
about: A hop on the way cannot run. OLM waits for no pod, so that makes no difference.
bundles: [{}, {operator: {missing: true}}, {}]
v1: {installed: [{catalog: {version: 1.0.0}}]}
gate: {bundle: $name.v1.1.0}
---
name: v1-upgrade-ends-broken
about: The last of two hops cannot run.
bundles: [{}, {}, {operator: {missing: true}}]
v1: {installed: [{catalog: {version: 1.0.0}}]}
gate: {findings: [ImageNotFound=Broken], mentions: ["operator:v1.2.0"]}
olm: {stalls: ["installed: $name.v1.2.0", ImagePull]}
---
name: v1-upgrade-ends-unschedulable
about: The last of two hops fits no node.
bundles: [{}, {}, {nodeSelector: {accelerator: absent}}]
v1: {installed: [{catalog: {version: 1.0.0}}]}
gate: {findings: [NoMatchingNode=Advisory], mentions: [$name.v1.2.0]}
olm: {stalls: ["installed: $name.v1.2.0", Unschedulable]}
---
name: v1-upgrade-through-unschedulable
about: Only the hop on the way fits no node.
bundles: [{}, {nodeSelector: {accelerator: absent}, pod: {priorityClassName: absent}}, {}]
v1: {installed: [{catalog: {version: 1.0.0}}]}
gate: {bundle: $name.v1.1.0}
---
name: v1-selector-changed-on-the-way
about: The hop on the way changes its Deployment's selector.
bundles: [{}, {deployment: {spec: {selector: {matchLabels: {part: a}}, template: {metadata: {labels: {part: a}}}}}}, {}]
v1: {installed: [{catalog: {version: 1.0.0}}]}
gate: {findings: [DeploymentSelectorChanged=Broken], mentions: [$name.v1.1.0]}
olm: {stalls: [field is immutable]}
---
name: v1-automatic-image-missing
about: An automatic upgrade cannot run. It is not held, and a later release rescues it.
v1: {catalogs: [{}]}
then:
- publish: [{}, {operator: {missing: true}}]
  olm: {stalls: ["installed: $name.v1.1.0", ImagePull]}
  run:
  - {line: "kubectl get clusterextension $name -o jsonpath={.metadata.annotations}", prints: ['verdict":"broken', "operator:v1.1.0"]}
  - {line: kubectl subgate explain clusterextension/$name, exit: 1, prints: ["operator:v1.1.0"]}
  - {line: kubectl subgate audit -n $name, exit: 1, prints: [ImageNotFound]}
- publish: [{}, {operator: {missing: true}}, {}]
  olm: {installs: [$name.v1.2.0]}
  verdicts: [{}]
---
name: v1-automatic-refused
about: The catalog offers an upgrade that OLM refuses, and then withdraws it.
v1: {catalogs: [{}]}
then:
- publish: [{}, {requires: {other: ">=1.0.0"}}]
  olm: {stalls: [has a dependency declared]}
  verdicts: [{findings: [BundleUnsupported=Broken], mentions: [$name.v1.1.0]}]
  run:
  - {line: kubectl subgate upgrades -n $name, exit: 1, prints: [BundleUnsupported]}
  - {line: "kubectl get events -A --field-selector involvedObject.name=$name", prints: [BundleUnsupported]}
- publish: [{}]
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
---
name: v1-automatic-crash
about: An automatic upgrade exits at once. OLM reports it installed.
v1: {catalogs: [{}]}
then:
- publish: [{}, {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'echo "error: OPERATOR_CONDITION_NAME is not set"; exit 3']}]}}]
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['container "operator" keeps exiting with code 3']}]
  run: [{line: kubectl subgate explain clusterextension/$name, exit: 1, prints: [OPERATOR_CONDITION_NAME is not set]}]

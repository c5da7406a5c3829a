# What happens to an operator after its install. The suite's GatePolicy lists every kind in alsoEnforce.
name: held-until-fixed
about: A release with a missing image is held, OLM does not loop meanwhile, and it takes the release that skips it.
only: node
catalog: {}
then:
- publish: [{}, {operator: {missing: true}}]
  held: $name.v1.1.0
  verdicts: [{findings: [ImageNotFound=Broken], mentions: ["$name/operator:v1.1.0"]}]
- {held: $name.v1.1.0, quiet: 5m}
- publish: [{}, {operator: {missing: true}}, {skips: [1.0.0, 1.1.0]}]
  olm: {installs: [$name.v1.2.0]}
  verdicts: [{}]
---
name: held-until-mirrored
about: A held upgrade goes ahead once its image arrives, and a neighbour's upgrade that waited goes with it.
only: node
catalog: {}
packages: [{name: $name-other}]
before: [{install: {package: $name-other}}]
then:
- publish: [{}, {operator: {missing: true}}]
  packages: [{name: $name-other, bundles: [{}, {}]}]
  held: $name.v1.1.0
  verdicts: [{of: $name-other, findings: [UpgradeHeld=Waiting], mentions: [$name-other.v1.1.0 waits, "$name/operator:v1.1.0"]}]
- push: [{}, {}]
  olm: {installs: [$name.v1.1.0, $name-other.v1.1.0]}
  verdicts: [{}, {of: $name-other}]
---
name: held-until-bypassed
about: A release that needs a newer Kubernetes is held. Let through, it stalls as predicted.
only: node
catalog: {form: no-image}
then:
- publish: [{}, {minKubeVersion: 9.0.0}]
  held: $name.v1.1.0
  verdicts: [{findings: [KubeVersionUnsupported=Broken]}]
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name, annotations: {subgate.io/bypass: to see}}}
  olm: {stalls: ["CSV $name.v1.1.0: Pending", CSV version requirement not met]}
  verdicts: [{findings: [KubeVersionUnsupported=Broken]}]
---
name: held-crd-version
about: A release that drops a stored version is held, and one that keeps it goes through.
only: node
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test], crd: {spec: {versions: [
  &v1 {name: v1, served: true, storage: false, schema: &any {openAPIV3Schema: {type: object}}}, {name: v1alpha1, served: true, storage: true, schema: *any}]}}}]
then:
- publish: [*first, &dropping {provides: [Widget.$name.test]}]
  held: $name.v1.1.0
  verdicts: [{findings: [CRDVersionDropped=Broken], mentions: [v1alpha1]}]
- publish: [*first, *dropping, {<<: *first, skips: [1.0.0, 1.1.0]}]
  olm: {installs: [$name.v1.2.0]}
---
name: held-schema
about: A schema that refuses an existing resource is held until that resource is corrected.
only: node
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: large}
- publish: [*first, {<<: *first, schema: {type: object, properties: {size: {type: integer}}}}]
  held: $name.v1.1.0
  verdicts: [{findings: [CustomResourceInvalid=Broken], mentions: ['"old"', size]}]
- patch: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: 3}
  olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
---
name: failed-schema
about: In warn mode the same upgrade fails its plan. The gate says why, and its advice finishes the upgrade with the operator left running.
only: node
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- patch: {apiVersion: v1, kind: Namespace, metadata: {name: $name, labels: {subgate.io/mode: warn}}}
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: large}
- publish: [*first, {<<: *first, schema: {type: object, properties: {size: {type: integer}}}}]
  olm: {stalls: ["]: Failed", error validating existing CRs]}
  verdicts: [{findings: [CustomResourceInvalid=Broken, InstallFailed=Broken]}]
  explain: the schema of widgets.$name.test
- patch: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: 3}
  verdicts: [{findings: [InstallFailed=Broken], mentions: [error validating existing CRs]}]
- fix: InstallFailed
  olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
---
name: schema-with-conversion
about: OLM lets resources fail the schema of a CRD that brings a conversion webhook.
only: node
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- &create {create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: large}}
- publish: &converted
  - *first
  - <<: *first
    schema: {type: object, properties: {size: {type: integer}}}
    crd: {spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $name, name: convert}}}}}}
  olm: {installs: [$name.v1.1.0]}
older:
- than: v0.28.0
  because: It validates them all the same.
  then: [*create, {publish: *converted, held: $name.v1.1.0, verdicts: [{findings: [CustomResourceInvalid=Broken]}]}]
---
name: schema-of-one-version
about: The new CRD has two versions, and the schema of one refuses an existing resource.
only: node
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- &create {create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: large}}
- publish: &two
  - *first
  - <<: *first
    crd: {spec: {versions: [
      {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}},
      {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}
  held: $name.v1.1.0
  verdicts: [{findings: [CustomResourceInvalid=Broken]}]
older:
- than: v0.26.0
  because: It validates only against a schema that all versions share.
  then: [*create, {publish: *two, olm: {installs: [$name.v1.1.0]}}]
---
name: resources-unlistable
about: An earlier install left a CRD whose conversion webhook is gone, so OLM cannot list its resources.
only: node
bundles: [{provides: [Widget.$name.test], crd: {spec: {versions: &versions [
  {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object}}}, {name: v2, served: true, storage: false, schema: *any}]}}}]
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$name.test}
  spec: {group: $name.test, names: {kind: Widget, plural: widgets}, scope: Namespaced, versions: *versions}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: $name, labels: {subgate.io/aggregate-to-custom-resources: "true"}}
  rules: [{apiGroups: [$name.test], resources: [widgets], verbs: [list]}]
before:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}}
- patch:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.$name.test}
    spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $name, name: gone}}}}}
gate: {findings: [CustomResourceUnlistable=Broken], mentions: [widgets.$name.test]}
olm: {stalls: [error validating existing CRs, conversion webhook]}
older:
- than: v0.26.0
  because: It lists nothing when the schema stays the same.
  gate: {findings: [CustomResourceUnlistable=Unverified]}
  olm: {installs: [$name.v1.0.0]}
---
name: selector-changed
about: A release that changes its Deployment's selector is held. Let through, its CSV fails until the Deployment is deleted.
only: node
catalog: {form: no-image}
then:
- publish: [{}, {deployment: {spec: {selector: {matchLabels: {tier: new}}, template: {metadata: {labels: {tier: new}}}}}}]
  held: $name.v1.1.0
  verdicts: [{findings: [DeploymentSelectorChanged=Broken], mentions: [tier=new]}]
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name, annotations: {subgate.io/bypass: to see}}}
  olm: {stalls: [field is immutable]}
  verdicts: [{findings: [DeploymentSelectorChanged=Broken]}]
- run: [{line: kubectl -n $name delete deployment $name, once: true}]
- olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
---
name: selector-of-a-new-name
about: Under another name, a Deployment may have any selector.
only: node
catalog: {form: no-image}
then:
- publish: [{}, {deployment: {name: renamed, spec: {selector: {matchLabels: {tier: new}}, template: {metadata: {labels: {tier: new}}}}}}]
  olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
---
name: not-upgradeable
about: An operator that forbids its upgrade makes it wait, which is no reason for a hold.
only: node
catalog: {form: no-image}
then:
- patch:
    apiVersion: operators.coreos.com/v2
    kind: OperatorCondition
    metadata: {name: $name.v1.0.0, namespace: $name}
    spec: {conditions: [{type: Upgradeable, status: "False", reason: Busy, message: a migration is running, lastTransitionTime: "2026-01-01T00:00:00Z"}]}
  until: Busy
- publish: [{}, {}]
  olm: {stalls: [OperatorConditionNotUpgradeable]}
  verdicts: [{findings: [OperatorNotUpgradeable=Waiting], mentions: [a migration is running]}]
- patch:
    apiVersion: operators.coreos.com/v2
    kind: OperatorCondition
    metadata: {name: $name.v1.0.0, namespace: $name}
    spec: {overrides: [{type: Upgradeable, status: "True", reason: Now, message: go on}]}
  olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]
---
name: manual-upgrade
about: A plan that waits for approval shows its verdict, and cannot be approved while it is broken.
only: node
catalog: {}
subscription: {approval: Manual}
olm: {awaitsApproval: $name.v1.0.0}
then:
- verdicts: [{plan: $name.v1.0.0}]
- {approve: $name.v1.0.0, answer: {}, olm: {installs: [$name.v1.0.0]}}
- publish: [{}, {operator: {missing: true}}]
  olm: {awaitsApproval: $name.v1.1.0}
  verdicts: [{findings: [ImageNotFound=Broken]}, {plan: $name.v1.1.0, findings: [ImageNotFound=Broken]}]
- {approve: $name.v1.1.0, answer: {findings: [ImageNotFound=Broken]}}
- {push: [{}, {}], verdicts: [{plan: $name.v1.1.0}, {}]}
- {approve: $name.v1.1.0, answer: {}, olm: {installs: [$name.v1.1.0]}}
---
name: upgrade-times-out
about: Once a new CSV has failed, the advice keeps the old one, and the verdict still names the cause.
only: node
catalog: {form: no-image}
then:
- patch: {apiVersion: v1, kind: Namespace, metadata: {name: $name, labels: {subgate.io/mode: warn}}}
- publish: [{}, {operator: {missing: true}, deployment: {spec: {progressDeadlineSeconds: 1}}}]
  olm: {stalls: ["CSV $name.v1.1.0: Failed"]}
  verdicts: [{findings: [ImageNotFound=Broken]}]
  explain: $name/operator:v1.1.0 is not in the registry
---
name: no-path-in-channel
about: The new channel has no edge from the installed version, so OLM stays where it is.
bundles: [{}, {version: 2.0.0, channels: [next]}]
before: [{install: {}}]
subscription: {channel: next}
gate: {findings: [NoUpgradePath=Advisory], mentions: [$name.v2.0.0, 'use channel "stable"']}
olm: {installs: [$name.v1.0.0]}
---
name: no-path-in-catalog
about: The catalog drops the installed version and every edge from it, and later restores one.
only: node
catalog: {form: no-image}
then:
- publish: [{version: 2.0.0}]
  verdicts: [{findings: [NoUpgradePath=Advisory], mentions: [$name.v2.0.0]}]
- olm: {installs: [$name.v1.0.0]}
- publish: [{version: 2.0.0, skips: [1.0.0]}]
  olm: {installs: [$name.v2.0.0]}
  verdicts: [{}]
---
name: upgrade-lacks-dependency
about: The only upgrade needs a package that no catalog has, and OLM stays silent on the installed version.
bundles: [{channels: [stable, fast]}, {channels: [fast], requires: {$name-absent: ">=1.0.0"}}]
before: [{install: {}}]
subscription: {channel: fast}
gate: {findings: [NoUpgradePath=Advisory], mentions: [OLM stays on $name.v1.0.0]}
olm: {installs: [$name.v1.0.0]}
---
name: later-hop-broken
about: The starting CSV installs, and the upgrade that follows at once is held.
only: node
catalog: {form: no-image}
bundles: [{}, {operator: {missing: true}}]
subscription: {startingCSV: $name.v1.0.0}
gate: {findings: [LaterUpgradeBroken=Advisory], mentions: [$name.v1.1.0]}
then: [{held: $name.v1.1.0}]
---
name: catalog-mistyped
about: A catalog's image is mistyped under an installed operator, and then the catalog is deleted.
only: node
catalog: {form: no-image}
then:
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {name: own, namespace: $name}, spec: {priority: 5}}
  answer: {}
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {name: own, namespace: $name}, spec: {image: "$public/typo:1"}}
  answer: {findings: [CatalogUnhealthy=Broken], mentions: [typo, $name/$name]}
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {name: own, namespace: $name, annotations: {subgate.io/bypass: to see}}, spec: {image: "$public/typo:1"}}
  until: TRANSIENT_FAILURE
  verdicts: [{findings: [CatalogStarting=Waiting]}]
- delete: {kind: CatalogSource, name: own}
  answer: {findings: [CatalogNotFound=Waiting], mentions: [$name/$name]}
  olm: {stalls: [no operators found from catalog own]}
  verdicts: [{findings: [CatalogNotFound=Waiting]}]
---
name: second-group-added
about: A second OperatorGroup fails the installed operator, and deleting it repairs that.
only: node
then:
- create: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: second, namespace: $name}}
  answer: {findings: [OperatorGroupAmbiguous=Broken], mentions: [$name.v1.0.0]}
- create: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: second, namespace: $name, annotations: {subgate.io/bypass: to see}}}
  olm: {stalls: [TooManyOperatorGroups]}
  verdicts: [{findings: [OperatorGroupAmbiguous=Broken]}]
- delete: {kind: OperatorGroup, name: second}
  answer: {}
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
---
name: group-retargeted
about: An OperatorGroup may take targets that its operator supports, and no others.
only: node
namespaces: [$name-a]
bundles: [{installModes: [OwnNamespace, SingleNamespace]}]
then:
- patch: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group-1, namespace: $name}, spec: {targetNamespaces: [$name-a]}}
  until: $name-a
  answer: {}
  olm: {installs: [$name.v1.0.0]}
- patch: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group-1, namespace: $name}, spec: {targetNamespaces: [$name, $name-a]}}
  answer: {findings: [InstallModeUnsupported=Broken], mentions: [MultiNamespace]}
- patch: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group-1, namespace: $name, annotations: {subgate.io/bypass: to see}}, spec: {targetNamespaces: [$name, $name-a]}}
  olm: {stalls: [UnsupportedOperatorGroup]}
  verdicts: [{findings: [InstallModeUnsupported=Broken]}]
---
name: held-until-its-own-cause-ends
about: A hold for a missing bundle image ends when that arrives, though the operator image that it names cannot be checked.
only: node
catalog: {}
then:
- publish: [{}, {image: {missing: true}, operator: {registry: private}}]
  verdicts: [{findings: [ImageNotFound=Broken, ImageUnauthorized=Unverified], mentions: ["$name/bundle:v1.1.0"]}]
- push: [{}, {operator: {registry: private}}]
  olm: {stalls: ["CSV $name.v1.1.0", 401 Unauthorized]}
  verdicts: [{findings: [OperatorDown=Waiting, ImageUnauthorized=Unverified], mentions: [cannot pull]}]
---
name: held-for-dead-conversion
about: The installed CRD's conversion webhook is gone. An upgrade with the same schema is held, and let through, it fails its plan.
only: node
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test], crd: {spec: {versions: [
  {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object}}}, {name: v2, served: true, storage: false, schema: *any}]}}}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}}
- patch:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.$name.test}
    spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: $name, name: gone}}}}}
- publish: [*first, *first]
  held: $name.v1.1.0
  verdicts: [{findings: [CustomResourceUnlistable=Broken]}]
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name, annotations: {subgate.io/bypass: to see}}}
  olm: {stalls: [error validating existing CRs, conversion webhook]}
older:
- than: v0.26.0
  because: It lists nothing when the schema stays the same.
  then: [{publish: [*first, *first], olm: {installs: [$name.v1.1.0]}}]
---
name: successor-skipped
about: The head skips the only successor of the installed version, and does not replace that version itself.
bundles: [{channels: [old]}, {replaces: 1.0.0}, {skips: [1.1.0], replacesNothing: true}]
before: [{install: {channel: old}}]
gate: {findings: [NoUpgradePath=Advisory], mentions: ["$name.v1.1.0, is skipped"], omits: [use channel]}
olm: {installs: [$name.v1.0.0]}

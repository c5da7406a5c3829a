name: no-operatorgroup
about: The namespace has no OperatorGroup.
groups: []
gate: {findings: [OperatorGroupMissing=Waiting]}
olm: {stalls: [found 0 operatorGroups]}
---
name: two-operatorgroups
about: The namespace has two OperatorGroups.
groups: [{name: first}, {name: second}]
gate: {findings: [OperatorGroupAmbiguous=Broken], mentions: [first, second]}
olm: {stalls: [found 2 operatorGroups]}
---
name: operatorgroup-account-missing
about: The group names a service account that does not exist.
groups: [{serviceAccountName: absent}]
gate: {findings: [OperatorGroupAccountMissing=Waiting], mentions: [absent]}
olm: {stalls: [InstallCheckFailed]}
---
name: operatorgroup-bad-timeout
about: The group's unpack timeout cannot be parsed.
groups: [{annotations: {operatorframework.io/bundle-unpack-timeout: ten minutes}}]
gate: {findings: [OperatorGroupInvalid=Broken], mentions: [bundle-unpack-timeout]}
olm: {stalls: [ten minutes]}
---
name: selector-matches-nothing
about: The group's selector matches no namespace.
groups: [{selector: {matchLabels: {scenario: $name-absent}}}]
gate: {findings: [OperatorGroupNoTargets=Waiting]}
olm: {stalls: [no operator group found that is managing this namespace]}
---
name: install-mode
about: The bundle supports AllNamespaces only.
bundles: [{installModes: [AllNamespaces]}]
gate: {findings: [InstallModeUnsupported=Broken], mentions: [OwnNamespace]}
olm: {stalls: [UnsupportedOperatorGroup]}
---
name: all-namespaces
about: The bundle supports AllNamespaces only, and the group's empty selector means just that.
groups: [{selector: {}}]
bundles: [{installModes: [AllNamespaces]}]
---
name: selector-own-namespace
about: The group's selector matches its own namespace alone.
groups: [{selector: {matchLabels: {scenario: $name}}}]
bundles: [{installModes: [OwnNamespace]}]
---
name: selector-two-namespaces
about: The group's selector matches two namespaces, and the bundle lacks MultiNamespace.
namespaces: [$name-second]
groups: [{selector: {matchLabels: {scenario: $name}}}]
bundles: [{installModes: [OwnNamespace, SingleNamespace, AllNamespaces]}]
gate: {findings: [InstallModeUnsupported=Broken], mentions: [MultiNamespace]}
olm: {stalls: [MultiNamespace InstallModeType not supported]}
---
name: targets-beat-selector
about: The group has a list and a selector. The list wins, and names one other namespace.
namespaces: [$name-second]
groups: [{targetNamespaces: [$name-second], selector: {matchLabels: {scenario: $name}}}]
bundles: [{installModes: [SingleNamespace]}]
---
name: overlapping-groups
about: An operator in another namespace watches this one and provides the same API.
namespaces: [$name-second]
groups: [{}, {namespace: $name-second, targetNamespaces: [$name]}]
bundles: [{provides: [Widget.$name.test]}]
packages: [{name: $name-other, bundles: [{provides: [Widget.$name.test]}]}]
before: [{install: {namespace: $name-second, package: $name-other}}]
gate: {findings: [APIConflict=Broken], mentions: [Widget, $name-second]}
olm: {stalls: [InterOperatorGroupOwnerConflict]}
---
name: overlapping-groups-same-csv
about: >-
  The same bundle is installed in another namespace and watches this one. OLM takes the copy of its CSV for this
  Subscription's own and reports success, although it starts no second operator.
namespaces: [$name-second]
groups: [{}, {namespace: $name-second, targetNamespaces: [$name]}]
bundles: [{provides: [Widget.$name.test]}]
before: [{install: {namespace: $name-second}}]
gate: {findings: [APIConflict=Advisory], mentions: [$name-second]}
---
name: overlapping-groups-other-apis
about: The groups overlap, but the operators provide different APIs.
namespaces: [$name-second]
groups: [{}, {namespace: $name-second, targetNamespaces: [$name]}]
bundles: [{provides: [Widget.$name.test]}]
packages: [{name: $name-other, bundles: [{provides: [Gadget.$name.test]}]}]
before: [{install: {namespace: $name-second, package: $name-other}}]
---
name: disjoint-groups
about: The same operator is installed in another namespace, whose group does not overlap this one.
namespaces: [$name-second]
groups: [{}, {namespace: $name-second}]
bundles: [{provides: [Widget.$name.test]}]
before: [{install: {namespace: $name-second}}]
---
name: static-provided-apis
about: The group's provided APIs are static, and lack the bundle's.
groups: [{staticProvidedAPIs: true}]
bundles: [{provides: [Widget.$name.test]}]
gate: {findings: [APIConflict=Broken], mentions: [Widget]}
olm: {stalls: [CannotModifyStaticOperatorGroupProvidedAPIs]}

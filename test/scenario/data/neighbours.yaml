name: sibling-manual-approval
about: A Manual Subscription in the namespace makes this Automatic one wait too.
packages: [{name: $name-other}]
before: [{install: {package: $name-other, approval: Manual}}]
gate: {findings: [ManualApprovalInherited=Advisory], mentions: [$name-other]}
olm: {awaitsApproval: $name.v1.0.0}
---
name: duplicate-subscription
about: The package is installed here already.
before: [{install: {name: first}}]
gate: {findings: [DuplicateSubscription=Broken], mentions: [first]}
olm: {stalls: [ConstraintsNotSatisfiable, subscription first]}
---
name: duplicate-other-channel
about: Two Subscriptions that are not installed yet want the package from different channels.
bundles: [{}, {channels: [candidate]}]
before: [{subscribe: {name: first, channel: candidate, approval: Manual}}]
gate: {findings: [DuplicateSubscription=Broken], mentions: [first]}
olm: {stalls: [ConstraintsNotSatisfiable, subscription first]}
---
name: duplicate-that-coexists
about: The first Subscription has an upgrade pending, which the second can choose too.
bundles: [{}, {}]
before: [{install: {name: first, startingCSV: $name.v1.0.0, approval: Manual}}]
subscription: {approval: Manual}
olm: {awaitsApproval: $name.v1.1.0}
---
name: sibling-subscription-broken
about: Another Subscription here names an absent package.
before: [{subscribe: {name: stuck, package: $name-absent}}]
gate: {findings: [NamespaceBlocked=Broken], mentions: [stuck]}
olm: {stalls: [no operators found in package $name-absent]}
---
name: sibling-catalog-deleted
about: An installed neighbour has lost its catalog, which blocks the namespace.
otherCatalogs: [{form: no-image}]
before:
- install: {name: orphan, package: $name-other}
- delete: {kind: CatalogSource, name: other}
gate: {findings: [NamespaceBlocked=Broken], mentions: [orphan]}
olm: {stalls: [no operators found from catalog other]}
---
name: sibling-bundle-image-missing
about: A neighbour's bundle cannot be unpacked, which holds back the one plan that the namespace shares.
packages: [{name: $name-other, bundles: [{image: {missing: true}}]}]
before: [{subscribe: {name: stuck, package: $name-other}}]
gate: {findings: [NamespaceBlocked=Broken], mentions: [stuck]}
olm: {stalls: ["$name-other/bundle:v1.0.0: not found"]}
---
name: leftover-csv
about: The Subscription was deleted but its CSV was not, and now it is created again.
before:
- install: {}
- delete: {kind: Subscription, name: $name}
gate: {findings: [UnownedCSV=Broken], mentions: [$name.v1.0.0]}
olm: {stalls: [exists and is not referenced by a subscription]}
---
name: unrelated-leftover-csv
about: The leftover CSV of another package is in nobody's way.
packages: [{name: $name-other}]
before:
- install: {package: $name-other}
- delete: {kind: Subscription, name: $name-other}
---
name: reinstall
about: The Subscription and its CSV were deleted, and the CRD was left behind.
bundles: [{provides: [Widget.$name.test]}]
before:
- install: {}
- delete: {kind: Subscription, name: $name}
- delete: {kind: ClusterServiceVersion, name: $name.v1.0.0}
---
name: channel-change
about: An installed operator moves to a channel that upgrades it.
bundles: [{channels: [stable, fast]}, {channels: [fast]}]
before: [{install: {}}]
subscription: {channel: fast}
---
name: channel-change-no-upgrade
about: An installed operator moves to a channel that has no upgrade for it. It stays as it is, so that channel's missing image is harmless.
bundles: [{}, {channels: [fast], operator: {missing: true}}]
before: [{install: {}}]
subscription: {channel: fast}
gate: {findings: [NoUpgradePath=Advisory], mentions: [stable]}
olm: {installs: [$name.v1.0.0]}
---
name: channel-change-typo
about: An installed operator moves to a channel that does not exist.
before: [{install: {}}]
subscription: {channel: stabel}
gate: {findings: [ChannelNotFound=Broken]}
olm: {stalls: [no operators found in channel stabel]}
---
name: stuck-then-upgraded
about: An install that is stuck on its image moves to a channel with a sound upgrade. OLM replaces only a CSV that has succeeded.
bundles: [{channels: [stable, fast], operator: {missing: true}}, {channels: [fast]}]
before: [{install: {}, stuck: true}]
subscription: {channel: fast}
gate: {findings: [ImageNotFound=Broken], mentions: ["$name/operator:v1.0.0"]}
olm: {stalls: ["CSV $name.v1.1.0: Pending", "$name/operator:v1.0.0: not found"]}
---
name: stuck-then-dependency-broken
about: The upgrade needs a package whose image is missing. OLM installs that package although the upgrade itself must wait.
bundles: [{channels: [stable, fast], operator: {missing: true}}, {channels: [fast], requires: {$name-lib: ">=1.0.0"}}]
packages: [{name: $name-lib, bundles: [{operator: {missing: true}}]}]
before: [{install: {}, stuck: true}]
subscription: {channel: fast}
gate: {findings: [ImageNotFound=Broken], mentions: ["$name-lib/operator:v1.0.0"]}
olm: {stalls: ["CSV $name.v1.1.0: Pending", "$name-lib/operator:v1.0.0: not found"]}
---
name: stuck-then-failed-forward
about: The same move under a group that fails forward, where OLM does replace a CSV that has failed.
only: node
bundles: [{channels: [stable, fast], operator: {missing: true}}, {channels: [fast]}]
groups: [{upgradeStrategy: TechPreviewUnsafeFailForward}]
before:
- {install: {}, stuck: true}
# This spares the five minutes that OLM waits before it fails a CSV.
- patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: $name, namespace: $name}, spec: {progressDeadlineSeconds: 1}}
  until: ProgressDeadlineExceeded
subscription: {channel: fast}
---
name: startingcsv-after-install
about: Once a CSV is installed, OLM ignores the starting CSV, even one that does not exist.
before: [{install: {}}]
subscription: {startingCSV: $name.v9.0.0}
olm: {installs: [$name.v1.0.0]}
---
name: typo-repaired
about: An update repairs the channel of a stuck Subscription.
before: [{subscribe: {channel: stabel}}]
---
name: api-conflict
about: An installed neighbour provides the same API.
bundles: [{provides: [Widget.$name.test]}]
packages: [{name: $name-other, bundles: [{provides: [Widget.$name.test]}]}]
before: [{install: {package: $name-other}}]
gate: {findings: [APIConflict=Broken], mentions: [Widget, $name-other]}
olm: {stalls: [provide Widget]}
---
name: sibling-bundle-fails-the-plan
about: A neighbour's bundle holds a kind that OLM does not install. Whether the plan gets as far as this bundle depends on its order.
only: integration
packages: [{name: $name-other, bundles: [{manifests: [{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}}]}]}]
before: [{subscribe: {package: $name-other}}]
gate: {findings: [NamespaceBlocked=Advisory], mentions: ['Subscription "$name-other"', Job]}

name: v1-healthy
about: Nothing is wrong, and every command says so.
bundles: [{provides: [Widget.$name.test]}]
v1: {}
then:
- run:
  - {line: kubectl subgate explain clusterextension/$name, prints: [$name.v1.0.0]}
  - {line: kubectl subgate audit -n $name, prints: [$name]}
  - {line: kubectl subgate upgrades -n $name, prints: [$name]}
  - {line: kubectl subgate images clusterextension/$name, prints: ["$public/$name/bundle:v1.0.0", "$public/$name/operator:v1.0.0"]}
---
name: v1-package-missing
about: The package has a typo.
v1: {extension: {catalog: {packageName: v1-package-misssing}}}
gate: {findings: [PackageNotFound=Broken], mentions: ['"$name"']}
olm: {stalls: [no bundles found]}
then:
- verdicts: [{findings: [PackageNotFound=Broken]}]
  run: [{line: kubectl subgate explain clusterextension/$name, exit: 1, prints: [is in no selected catalog]}]
---
name: v1-selector-matches-nothing
about: The selector has a typo.
v1: {extension: {catalog: {selector: {matchLabels: {scenario: sharde}}}}}
gate: {findings: [CatalogNotFound=Waiting], mentions: ['"shared"']}
olm: {stalls: [no bundles found]}
---
name: v1-selector-by-name
about: The selector uses the label that catalogd adds.
v1: {extension: {catalog: {selector: {matchLabels: {olm.operatorframework.io/metadata.name: shared}}}}}
---
name: v1-package-left-out
about: The package is only in a catalog that the selector leaves out.
v1: {catalogs: [{}], extension: {catalog: {selector: {matchLabels: {scenario: shared}}}}}
gate: {findings: [PackageNotFound=Broken], mentions: [leaves out]}
olm: {stalls: [no bundles found]}
---
name: v1-channel-missing
about: The channel has a typo.
v1: {extension: {catalog: {channels: [stabel]}}}
gate: {findings: [ChannelNotFound=Broken], mentions: ['"stable"']}
olm: {stalls: [no bundles found]}
---
name: v1-channel-one-of-two
about: One of two channels exists, which is enough.
v1: {extension: {catalog: {channels: [absent, stable]}}}
---
name: v1-default-channel-ignored
about: With no channel, the highest version of any wins.
bundles: [{}, {channels: [alpha]}]
v1: {}
olm: {installs: [$name.v1.1.0]}
---
name: v1-version-missing
about: No bundle has the version.
bundles: [{}, {}]
v1: {extension: {catalog: {version: 1.0.5}}}
gate: {findings: [VersionNotFound=Broken], mentions: [the nearest is 1.1.0]}
olm: {stalls: [no bundles found]}
---
name: v1-version-range
about: The highest version in a range wins.
bundles: [{}, {}, {version: 2.0.0}]
v1: {extension: {catalog: {version: "^1"}}}
olm: {installs: [$name.v1.1.0]}
---
name: v1-version-in-other-channel
about: The version exists, but not in the channel.
bundles: [{}, {channels: [fast]}]
v1: {extension: {catalog: {channels: [stable], version: 1.1.0}}}
gate: {findings: [VersionNotFound=Broken], mentions: ['"fast"']}
olm: {stalls: [no bundles found]}
---
name: v1-prerelease-outside-range
about: A range without a pre-release matches none.
bundles: [{version: 1.1.0-rc.1}]
v1: {extension: {catalog: {version: ">=1.0.0"}}}
gate: {findings: [VersionNotFound=Broken], mentions: [1.1.0-rc.1]}
olm: {stalls: [no bundles found]}
---
name: v1-prerelease-without-range
about: With no range, a pre-release can win.
bundles: [{}, {version: 1.1.0-rc.1}]
v1: {}
---
name: v1-deprecated-bundle-avoided
about: The highest version is deprecated and broken, so an older one wins.
bundles: [{}, {deprecated: do not use, replacesNothing: true, channels: [old], image: {missing: true}}]
v1: {}
---
name: v1-deprecated-package
about: A deprecated package installs.
packages: [{deprecated: use another}]
v1: {}
gate: {findings: [Deprecated=Advisory], mentions: [use another]}
---
name: v1-no-fallback
about: The winner is refused, and the sound version below it is not tried.
bundles: [{}, {installModes: [OwnNamespace]}]
v1: {}
gate: {findings: [InstallModeUnsupported=Broken], mentions: [$name.v1.1.0]}
olm: {stalls: [do not support targeting all namespaces]}
---
name: v1-catalog-tie
about: Two catalogs of one priority have the package.
v1: {catalogs: [{}, {suffix: -b, bundles: [{version: 2.0.0}]}]}
gate: {findings: [CatalogAmbiguous=Broken], mentions: [$name-b]}
olm: {stalls: [multiple catalogs with the same priority]}
---
name: v1-catalog-priority
about: The catalog with the higher priority wins, though the other has a newer and broken version.
v1: {catalogs: [{priority: 1}, {suffix: -b, bundles: [{version: 2.0.0, image: {missing: true}}]}]}
---
name: v1-tie-broken-by-version
about: Only one of two equal catalogs has the version.
v1: {catalogs: [{}, {suffix: -b, bundles: [{version: 2.0.0}]}], extension: {catalog: {version: 1.0.0}}}
---
name: v1-deprecation-beats-priority
about: A bundle that is not deprecated wins, whatever its catalog's priority.
v1: {catalogs: [{}, {suffix: -b, priority: 5, bundles: [{version: 2.0.0, deprecated: withdrawn, image: {missing: true}}]}]}
---
name: v1-catalog-image-missing
about: The only selected catalog's image does not exist.
v1: {catalogs: [{imageMissing: true}]}
gate: {findings: [CatalogUnhealthy=Broken], mentions: [is not in the registry]}
olm: {stalls: [is not being served]}
---
name: v1-other-catalog-down
about: A second selected catalog does not serve.
v1: {catalogs: [{}, {suffix: -b, imageMissing: true}]}
gate: {findings: [OtherCatalogUnhealthy=Broken], mentions: [$name-b]}
olm: {stalls: [is not being served]}
---
name: v1-other-catalog-unavailable
about: That catalog is marked Unavailable.
v1: {catalogs: [{}, {suffix: -b, imageMissing: true, unavailable: true}]}
---
name: v1-other-catalog-unselected
about: That catalog is left out by the selector.
v1: {catalogs: [{}, {suffix: -b, imageMissing: true}], extension: {catalog: {selector: {matchLabels: {olm.operatorframework.io/metadata.name: $name}}}}}
---
name: v1-only-catalog-unavailable
about: The only selected catalog is marked Unavailable.
v1: {catalogs: [{unavailable: true}]}
gate: {findings: [CatalogNotFound=Waiting], mentions: [availabilityMode]}
olm: {stalls: [no bundles found]}
---
name: v1-rebuild-broken
about: This release takes a rebuild for the same version, and picks the one that it reads first. Both are broken.
bundles: [{image: {missing: true}}, {version: 1.0.0+1, image: {ref: "$public/$name/absent:1"}, operator: {ref: "$public/$name/absent:1"}}]
v1: {}
gate: {findings: [ImageNotFound=Unverified, CheckIncomplete=Unverified], mentions: [another build]}
olm: {stalls: [manifest unknown]}

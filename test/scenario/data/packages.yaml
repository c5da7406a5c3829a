name: default-channel
about: No channel is named, and the images of an older bundle and of another channel are missing.
packages:
- defaultChannel: stable
  bundles: [{operator: {missing: true}}, {}, {channels: [alpha], operator: {missing: true}}]
subscription: {channel: ""}
---
name: package-missing
about: The package name has a typo.
subscription: {name: $name, package: package-misisng}
gate: {findings: [PackageNotFound=Broken], mentions: [package-misisng, $name]}
olm: {stalls: [no operators found in package package-misisng]}
---
name: channel-missing
about: The channel has a typo.
subscription: {channel: stabel}
gate: {findings: [ChannelNotFound=Broken], mentions: [stabel, stable]}
olm: {stalls: [no operators found in channel stabel]}
---
name: startingcsv-missing
about: No bundle has the name of the starting CSV.
subscription: {startingCSV: $name.v9.0.0}
gate: {findings: [StartingCSVNotFound=Broken], mentions: [$name.v1.0.0]}
olm: {stalls: [no operators found with name $name.v9.0.0]}
---
name: startingcsv-other-channel
about: The starting CSV is in another channel.
bundles: [{}, {channels: [candidate]}]
subscription: {startingCSV: $name.v1.1.0}
gate: {findings: [StartingCSVNotFound=Broken], mentions: [candidate]}
olm: {stalls: [no operators found with name $name.v1.1.0]}
---
name: startingcsv-any-channel
about: With no channel named, the starting CSV may be in any.
bundles: [{}, {channels: [candidate]}]
subscription: {channel: "", startingCSV: $name.v1.1.0}
---
name: startingcsv-skipped
about: A bundle that the head skips can still be the starting CSV. OLM then upgrades it.
bundles: [{}, {skips: [1.0.0], replacesNothing: true}]
subscription: {startingCSV: $name.v1.0.0}
gate: {bundle: $name.v1.0.0}
olm: {installs: [$name.v1.1.0]}
---
name: head-is-not-highest
about: The head is the end of the replaces chain, whatever the versions say.
bundles: [{version: 2.0.0, operator: {missing: true}}, {version: 1.5.0}]
---
name: channel-two-heads
about: With no source named, two catalogs that carry the package give its channel two heads.
otherCatalogs: [{packages: [{bundles: [{version: 2.0.0}]}]}]
subscription: {source: "", sourceNamespace: ""}
gate: {findings: [ResolutionFailed=Broken]}
olm: {stalls: [ErrorPreventedResolution, replacement chain]}
---
name: deprecated
about: The package, the channel and the bundle are all deprecated, which is only advice.
packages:
- deprecated: The package is retired.
  deprecatedChannels: {stable: The channel is frozen.}
  bundles: [{deprecated: The bundle has a known fault.}]
gate: {findings: [Deprecated=Advisory], mentions: [The package is retired]}
---
name: prohibited-head
about: The olm.deprecated property prohibits the head, so the solver takes the bundle before it.
bundles: [{}, {properties: [{type: olm.deprecated, value: {}}], operator: {missing: true}}]
olm: {installs: [$name.v1.0.0]}
---
name: prohibited-only-bundle
about: The olm.deprecated property prohibits the only bundle.
bundles: [{properties: [{type: olm.deprecated, value: {}}]}]
gate: {findings: [ResolutionFailed=Broken], mentions: [deprecated]}
olm: {stalls: [is deprecated]}
---
name: manual-approval
about: The plan waits for approval, as asked.
subscription: {approval: Manual}
olm: {awaitsApproval: $name.v1.0.0}

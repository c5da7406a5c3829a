name: healthy
about: Nothing is wrong.
---
name: empty-source
about: With both source fields empty, OLM searches every visible catalog.
subscription: {source: "", sourceNamespace: ""}
---
name: catalog-same-apply
about: The catalog and the Subscription are applied together.
catalog: {state: just-created}
gate: {findings: [CatalogStarting=Waiting], orPass: true}
---
name: catalog-missing
about: The source has a typo.
subscription: {source: shraed}
gate: {findings: [CatalogNotFound=Waiting], mentions: [shraed, shared]}
olm: {stalls: [no operators found from catalog shraed]}
---
name: catalog-not-visible
about: The catalog is in a third namespace.
namespaces: [$name-third]
catalog: {namespace: $name-third}
gate: {findings: [CatalogNotVisible=Broken], mentions: [$name-third]}
olm: {stalls: [no operators found from catalog own in namespace $name-third]}
---
name: empty-source-namespace
about: Only sourceNamespace is empty, and OLM does not default it.
subscription: {sourceNamespace: ""}
gate: {findings: [CatalogNotVisible=Broken]}
olm: {stalls: [no operators found from catalog shared]}
---
name: global-catalogs-hidden
about: The OperatorGroup hides global catalogs, even from a Subscription that names one.
groups: [{annotations: {olm.operatorframework.io/exclude-global-namespace-resolution: "true"}}]
gate: {findings: [CatalogNotVisible=Broken]}
olm: {stalls: [no operators found from catalog shared]}
---
name: catalog-image-missing
about: The catalog's own image is missing.
catalog: {state: image-missing}
gate: {findings: [CatalogUnhealthy=Broken]}
olm: {stalls: [error using catalogsource $name/own, ImagePull]}
older:
- than: v0.36.0
  because: It may fail on the Subscription before it resolves, and then says so only in its log.
  olm: {stalls: [failed to list bundles, ImagePull]}
---
name: catalog-spec-invalid
about: The catalog has a sourceType that OLM does not know.
catalog: {state: spec-invalid}
gate: {findings: [CatalogUnhealthy=Broken], mentions: [http]}
olm: {stalls: [no registry client established for catalogsource $name/own]}
older: [{than: v0.29.0, because: It skips a catalog that has no server., olm: {stalls: [no operators found from catalog own]}}]
---
name: sibling-catalog-down
about: Another catalog in the namespace cannot pull its image.
otherCatalogs: [{state: image-missing}]
gate: {findings: [OtherCatalogUnhealthy=Broken], mentions: [$name/other]}
olm: {stalls: [error using catalogsource $name/other]}
---
name: stranger-catalog-down
about: A catalog that is down in an unrelated namespace blocks nobody else.
namespaces: [$name-third]
otherCatalogs: [{namespace: $name-third, state: spec-invalid}]
---
name: global-catalog-down
about: An unrelated global catalog is down, which blocks every namespace.
alone: true
otherCatalogs: [{name: $name, namespace: $global, state: spec-invalid}]
gate: {findings: [OtherCatalogUnhealthy=Broken], mentions: [$global/$name]}
olm: {stalls: [catalogsource $global/$name]}
older: [{than: v0.29.0, because: It skips a catalog that has no server., gate: {findings: [OtherCatalogUnhealthy=Advisory], mentions: [skips it]}, olm: {}}]
---
name: global-catalog-down-hidden
about: An unrelated global catalog is down, but the OperatorGroup hides global catalogs.
alone: true
groups: [{annotations: {olm.operatorframework.io/exclude-global-namespace-resolution: "true"}}]
catalog: {form: no-image}
otherCatalogs: [{name: $name, namespace: $global, state: spec-invalid}]
---
name: address-catalog
about: The catalog is the address of a Service in the same namespace.
catalog: {servedFrom: $name}
---
name: address-catalog-elsewhere
about: A tenant's catalog is the address of another namespace's Service. OLM goes there; the gate will not.
only: node
namespaces: [$name-third]
catalog: {servedFrom: $name-third}
gate: {findings: [CatalogUnreachable=Unverified]}
---
name: configmap-catalog
about: The catalog is served from a ConfigMap.
only: node
catalog: {form: configmap}
bundles: [{}, {provides: [Widget.$name.test]}]
---
name: sqlite-catalog
about: A sqlite catalog serves no CSV for the pinned bundle, since it is not the head, and that bundle's operator image is missing.
only: node
catalog: {form: sqlite}
bundles: [{operator: {missing: true}}, {}]
subscription: {startingCSV: $name.v1.0.0}
gate: {findings: [ImageNotFound=Broken], mentions: ["$name/operator:v1.0.0"], bundle: $name.v1.0.0}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: sqlite-catalog-head
about: The head of a sqlite catalog is healthy.
only: node
catalog: {form: sqlite}
bundles: [{operator: {missing: true}}, {}]
---
name: bundle-object-catalog
about: The catalog embeds every manifest beside the bundle image.
catalog: {form: bundle-object}
---
name: bundle-object-image-missing
about: OLM installs from the bundle image even when the catalog embeds every manifest.
catalog: {form: bundle-object}
bundles: [{image: {missing: true}}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/bundle]}
olm: {stalls: ["$name/bundle:v1.0.0: not found"]}
---
name: no-image-catalog
about: The bundle has no image, and the operator image in its inline CSV is missing.
catalog: {form: no-image}
bundles: [{operator: {missing: true, unlisted: true}}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/operator]}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: image-only-catalog
about: The catalog serves no CSV at all, so only the bundle image shows that the install mode is wrong.
catalog: {form: image-only}
bundles: [{installModes: [AllNamespaces]}]
gate: {findings: [InstallModeUnsupported=Broken]}
olm: {stalls: [UnsupportedOperatorGroup]}
---
name: catalog-broken-after-serving
about: A catalog that has served is changed to a missing image. OLM still resolves from its snapshot, so nothing may be denied.
only: node
catalog: {}
packages: [{name: $name-other}]
before:
- install: {package: $name-other}
- patch:
    apiVersion: operators.coreos.com/v1alpha1
    kind: CatalogSource
    metadata: {name: own, namespace: $name, annotations: {subgate.io/bypass: part of the set-up}}
    spec: {image: "$public/absent-catalog:1"}
  until: TRANSIENT_FAILURE
gate: {findings: [CatalogStarting=Waiting]}
older:
- {than: v0.27.0, because: It does as the newest.}
- than: v0.36.0
  because: Its sync of a Subscription needs the live catalog, so it installs only if something else wakes it.
  olm: {stalls: [failed to list bundles]}

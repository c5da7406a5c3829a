name: bundle-image-missing
about: The bundle image is missing.
bundles: [{image: {missing: true}}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/bundle]}
olm: {stalls: [BundleUnpacking, "$name/bundle:v1.0.0: not found"]}
---
name: operator-image-missing
about: The operator image is missing.
bundles: [{operator: {missing: true}}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/operator], bundle: $name.v1.0.0}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: unlisted-sidecar-missing
about: A second container's image is missing, and is not among the related images.
bundles: [{sidecars: [{name: kube-rbac-proxy, missing: true, unlisted: true}]}]
gate: {findings: [ImageNotFound=Broken], mentions: [kube-rbac-proxy], omits: [$name/operator]}
olm: {stalls: ["kube-rbac-proxy:v1.0.0: not found"]}
---
name: init-image-missing
about: An init container's image, named by digest, is missing.
bundles: [{initContainers: [{missing: true, unlisted: true, byDigest: true}]}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/init@]}
olm: {stalls: [$name/init@, not found]}
---
name: operand-image-missing
about: A related image that no deployment runs is missing.
bundles: [{operands: [{missing: true}]}]
gate: {findings: [ImageNotFound=Advisory], mentions: [$name/operand]}
---
name: operand-image-overridden
about: The Subscription redirects a missing operand image to one that exists.
bundles: [{operands: [{missing: true}]}]
subscription: {config: {env: [{name: RELATED_IMAGE_OPERAND, value: "$public/$name/operator:v1.0.0"}]}}
---
name: startingcsv-image-missing
about: The pinned bundle's image is missing; the head's is not.
bundles: [{operator: {missing: true}}, {}]
subscription: {startingCSV: $name.v1.0.0}
gate: {findings: [ImageNotFound=Broken], mentions: ["$name/operator:v1.0.0"], bundle: $name.v1.0.0}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: scaled-down-image-missing
about: The image of a deployment with no replicas is missing. No pod pulls it.
bundles: [{operator: {missing: true}, replicas: 0}]
gate: {findings: [ImageNotFound=Advisory]}
---
name: tag-and-digest
about: The references have a tag that the registry lacks, and a digest, which is what counts.
bundles: [{image: {byDigest: true}, operator: {staleTag: true}}]
---
name: image-reference-invalid
about: The operator image is an unrendered template.
bundles: [{operator: {ref: "$public/{{ .Image }}", unlisted: true}}]
gate: {findings: [ImageInvalid=Broken]}
olm: {stalls: [InvalidImageName]}
---
name: registry-unreachable
about: Nothing answers at a sidecar's registry.
bundles: [{sidecars: [{name: kube-rbac-proxy, registry: unreachable}]}]
gate: {findings: [RegistryUnreachable=Unverified], mentions: [kube-rbac-proxy]}
olm: {stalls: [kube-rbac-proxy, connection refused]}
---
name: bundle-registry-unreachable
about: Nothing answers at the bundle's registry, so the gate cannot read the bundle.
bundles: [{image: {registry: unreachable}}]
gate: {findings: [RegistryUnreachable=Unverified], mentions: [$name/bundle]}
olm: {stalls: [BundleUnpacking, connection refused]}
---
name: mirrored
about: Every image is only on a mirror, which the node and the policy both know.
bundles: [{image: {registry: mirrored, byDigest: true}, operator: {registry: mirrored}}]
---
name: mirror-lacks-image
about: The mirror has the bundle image but not the operator image.
bundles: [{image: {registry: mirrored}, operator: {registry: mirrored, missing: true}}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/operator]}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: multi-architecture
about: The operator image is an index with the node's platform and another.
bundles: [{operator: {index: [foreign, native]}}]
---
name: wrong-architecture
about: The index lacks the node's platform.
bundles: [{operator: {index: [foreign]}}]
gate: {findings: [ImagePlatformMissing=Broken], mentions: [$name/operator]}
olm: {stalls: [no match for platform]}
---
name: wrong-architecture-single
about: The operator image is a single image for another platform. The node pulls it, and cannot run it.
bundles: [{operator: {platform: foreign}}]
gate: {findings: [ImagePlatformMissing=Advisory], mentions: [$name/operator]}
olm: {stalls: [CrashLoopBackOff]}
---
name: bundle-other-architecture
about: The bundle image was built on another platform, which does not matter, since nothing in it runs.
bundles: [{image: {platform: foreign}}]
---
name: sparse-index
about: The registry lacks the index's other platform, which no node needs.
bundles: [{operator: {index: [native, foreign], absent: [foreign]}}]
---
name: sparse-index-lacks-node
about: The index lists the node's platform, but the registry lacks that manifest.
bundles: [{operator: {index: [native, foreign], absent: [native]}}]
gate: {findings: [ImagePlatformMissing=Broken], mentions: [$name/operator]}
olm: {stalls: [$name/operator, not found]}
---
name: image-on-node
about: The operator image is gone from its registry, but the node holds it.
only: node
bundles: [{operator: {missing: true, onNode: true}}]
gate: {findings: [ImageNotFound=Advisory], mentions: [$name/operator]}
---
name: image-on-node-always-pulled
about: The node holds the missing image, but the pull policy is Always.
only: node
bundles: [{operator: {missing: true, onNode: true}, pullPolicy: Always}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/operator]}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: registry-blocked
about: OpenShift's image settings block the operator's repository.
only: integration
alone: true
objects:
- apiVersion: config.openshift.io/v1
  kind: Image
  metadata: {name: cluster}
  spec: {registrySources: {blockedRegistries: [$public/$name/operator]}}
gate: {findings: [ImageBlocked=Broken], mentions: [$name/operator]}
olm: {stalls: [rejected by policy]}
---
name: bundle-image-not-a-bundle
about: The catalog gives the operator image as the bundle image, so there are no manifests to check.
bundles: [{image: {ref: "$public/$name/operator:v1.0.0"}}]
gate: {findings: [CheckIncomplete=Unverified]}
olm: {stalls: [BundleUnpacking, container pull failed]}
---
name: unpack-failed-earlier
about: The bundle image has been pushed since its unpack Job failed, and OLM still goes by that Job.
only: node
groups: [{annotations: {operatorframework.io/bundle-unpack-timeout: 10s}}]
bundles: [{image: {missing: true}}]
before:
- {subscribe: {}, stalls: [DeadlineExceeded]}
- delete: {kind: Subscription, name: $name}
- push: [{}]
gate: {findings: [BundleUnpackFailed=Waiting], mentions: ["delete job,configmap"]}
olm: {stalls: [DeadlineExceeded]}
older: [{than: v0.43.0, because: It keeps a failed Job for good., gate: {findings: [BundleUnpackFailed=Broken], mentions: ["delete job,configmap"]}}]
---
name: unpack-reused
about: The bundle image has left the registry, but OLM reuses its finished unpack for a reinstall, and the gate reads that.
only: node
before:
- install: {}
- delete: {kind: Subscription, name: $name}
- delete: {kind: ClusterServiceVersion, name: $name.v1.0.0}
- unpush: $public/$name/bundle:v1.0.0
# For a minute the gate remembers that the image was there.
- pause: 62s
---
name: mislabelled-architecture
about: A single image claims another platform, and holds this one's program. The node pulls it and runs it.
bundles: [{operator: {platform: mislabelled}}]
gate: {findings: [ImagePlatformMissing=Advisory]}
---
name: bundle-index-lacks-node
about: The bundle image is an index without the node's platform, so the unpack pod cannot pull it.
bundles: [{image: {index: [foreign]}}]
gate: {findings: [ImagePlatformMissing=Broken], mentions: [bundle image]}
olm: {stalls: [no match for platform]}

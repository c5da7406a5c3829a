name: bundle-too-large
about: Four manifests of 290 kB do not compress.
bundles: [{bulk: {files: 4, bytes: 290000}}]
gate: {findings: [BundleTooLarge=Broken], mentions: ["1048576"]}
olm: {stalls: [bundle files exceeded 1048576 bytes]}
older:
- than: v0.26.0
  because: Its unpack pod's status does not quote the log.
  olm: {stalls: [container extract failed]}
---
name: bundle-compresses
about: The manifests take 2 MB, and compress well.
bundles: [{bulk: {files: 4, bytes: 500000, repetitive: true}}]
---
name: bundle-nearly-too-large
about: The manifests come within 4% of the limit.
bundles: [{bulk: {files: 4, bytes: 248000}}]
---
name: owned-version-unserved
about: The last owned entry of a CRD names a version that is not served.
bundles:
- provides: [Widget.$name.test]
  csv: {spec: {customresourcedefinitions: {owned: [{name: widgets.$name.test, kind: Widget, version: v1}, {name: widgets.$name.test, kind: Widget, version: v1alpha1}]}}}
gate: {findings: [BundleInvalid=Broken], mentions: [v1alpha1]}
olm: {stalls: [CRD version not served]}
---
name: owned-version-unserved-first
about: The unserved version is listed before the served one, and OLM goes by the last.
bundles:
- provides: [Widget.$name.test]
  csv: {spec: {customresourcedefinitions: {owned: [{name: widgets.$name.test, kind: Widget, version: v1alpha1}, {name: widgets.$name.test, kind: Widget, version: v1}]}}}
---
name: strategy-unknown
about: The install strategy is not "deployment".
bundles: [{csv: {spec: {install: {strategy: helm}}}}]
gate: {findings: [BundleInvalid=Broken], mentions: [spec.install.strategy]}
olm: {stalls: [unrecognized install strategy]}
---
name: csv-name-too-long-for-the-label-that-olm-puts-it-in-by-a-bit
about: The CSV's name has 67 characters.
gate: {findings: [BundleInvalid=Broken], mentions: [over 63]}
olm: {stalls: [must be no more than 63]}
---
name: role-rule-invalid
about: A namespaced permission has a non-resource URL.
bundles: [{csv: {spec: {install: {spec: {permissions: [{serviceAccountName: $name, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}]}}}}}]
gate: {findings: [BundleInvalid=Broken], mentions: ["permissions[0].rules[0].nonResourceURLs"]}
olm: {stalls: [namespaced rules cannot apply to non-resource URLs]}
---
name: cluster-rule-with-url
about: A cluster permission may have one.
bundles: [{csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{nonResourceURLs: [/metrics], verbs: [get]}]}]}}}}}]
---
name: manifest-name-invalid
about: A ConfigMap's name has a capital.
bundles: [{manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: Settings}}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [Settings]}
olm: {stalls: [is invalid, metadata.name]}
---
name: crd-not-stored
about: The CRD has no storage version.
bundles: [{provides: [Widget.$name.test], crd: {spec: {versions: [{name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}]}}}]
gate: {findings: [BundleInvalid=Broken], mentions: [0 storage versions]}
olm: {stalls: [exactly one version marked as storage]}
---
name: webhook-served
about: The pod mounts a certificate that nothing creates, as scaffolding leaves it. OLM puts its own in that place.
bundles:
- provides: [Widget.$name.test]
  webhooks: [{}]
  pod:
    volumes: [{name: cert, secret: {secretName: webhook-server-cert}}]
    containers: [{name: operator, volumeMounts: [{name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs}]}]
---
name: webhook-name-repeated
about: Two webhooks have one name.
bundles: [{webhooks: [{}, {}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [generateName repeats]}
olm: {stalls: [repeated WebhookDescription name]}
---
name: webhook-name-short
about: A webhook's name is not a domain.
bundles: [{webhooks: [{generateName: widgets}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [three parts]}
olm: {stalls: [at least three segments]}
older:
- than: v0.26.0
  because: It drops the error, and installs again and again.
  olm: {stalls: [NeedsReinstall]}
---
name: webhook-on-every-group
about: A webhook's rule covers every API group.
bundles: [{webhooks: [{rules: [{apiGroups: ["*"], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [all groups]}
olm: {stalls: [webhook rules cannot include all groups]}
---
name: webhook-side-effects
about: A webhook declares side effects, as only v1beta1 allowed.
bundles: [{webhooks: [{sideEffects: Some}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [sideEffects]}
olm: {stalls: [sideEffects, Unsupported value]}
older:
- than: v0.26.0
  because: It drops the error, and installs again and again.
  olm: {stalls: [NeedsReinstall]}
---
name: webhook-review-version
about: A webhook gives its CRD's version where that of AdmissionReview belongs.
bundles: [{webhooks: [{admissionReviewVersions: [v1alpha1]}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [admissionReviewVersions]}
olm: {stalls: [must include at least one of]}
older:
- than: v0.26.0
  because: It drops the error, and installs again and again.
  olm: {stalls: [NeedsReinstall]}
---
name: webhook-without-deployment
about: A webhook names a deployment that the CSV lacks.
bundles: [{webhooks: [{deploymentName: absent}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [deploymentName]}
olm: {stalls: [calculated deployment install is bad]}
---
name: conversion-not-cluster-wide
about: A bundle with a conversion webhook supports more than AllNamespaces.
bundles: [{provides: [Widget.$name.test], webhooks: [{type: ConversionWebhook, conversionCRDs: [widgets.$name.test]}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [AllNamespaces]}
olm: {stalls: [must support only AllNamespaces]}
older:
- than: v0.26.0
  because: It drops the error, and installs again and again.
  olm: {stalls: [NeedsReinstall]}
---
name: api-without-deployment
about: An owned aggregated API names a deployment that the CSV lacks.
bundles: [{csv: {spec: {apiservicedefinitions: {owned: [{name: gadgets, group: $name.test, version: v1, kind: Gadget, deploymentName: absent}]}}}}]
gate: {findings: [BundleInvalid=Broken], mentions: [deploymentName]}
olm: {stalls: [RequirementsNotMet]}
---
name: deployment-name-invalid
about: The Deployment's name has capitals and an underscore.
bundles: [{deployment: {name: Main_Controller}}]
gate: {findings: [DeploymentInvalid=Broken], mentions: [metadata.name, pick another bundle]}
olm: {stalls: [is invalid, metadata.name]}
---
name: config-request-above-limit
about: The Subscription asks for more than its own limit.
subscription: {config: {resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}}}
gate: {findings: [DeploymentInvalid=Broken], mentions: [spec.config makes, resources.requests.memory]}
olm: {stalls: [must be less than or equal to memory limit]}
---
name: config-mount-without-volume
about: The Subscription mounts a volume that it does not define.
subscription: {config: {volumeMounts: [{name: ca, mountPath: /ca}]}}
gate: {findings: [DeploymentInvalid=Broken], mentions: ["volumeMounts[0].name"]}
olm: {stalls: [volumeMounts, Not found]}
---
name: config-mounts-bundle-volume
about: The volume that the Subscription mounts is the bundle's.
bundles: [{pod: {volumes: [{name: scratch, emptyDir: {}}]}}]
subscription: {config: {volumeMounts: [{name: scratch, mountPath: /scratch}]}}
---
name: approval-mistyped
about: The approval is "manual", so OLM installs without asking.
subscription: {approval: manual}
gate: {findings: [ApprovalMistyped=Advisory], mentions: [Manual]}
---
name: approval-lower-case
about: The approval is "automatic", and OLM does as was meant.
subscription: {approval: automatic}
---
name: crd-field-untyped
about: A field of the CRD's schema has no type.
bundles: [{provides: [Widget.$name.test], schema: {type: object, properties: {spec: {description: anything}}}}]
gate: {findings: [BundleInvalid=Broken], mentions: ["properties[spec].type"]}
olm: {stalls: [must not be empty for specified object fields]}
---
name: crd-field-free
about: The field has no type, and keeps whatever it is given.
bundles: [{provides: [Widget.$name.test], schema: {type: object, properties: {spec: {x-kubernetes-preserve-unknown-fields: true}}}}]
---
name: crd-rule-unknown
about: A CEL rule calls a function that this Kubernetes lacks, and that a later one might have.
bundles: [{provides: [Widget.$name.test], schema: {type: object, properties: {spec: {type: string, x-kubernetes-validations: [{rule: self.isNice()}]}}}}]
gate: {findings: [BundleInvalid=Advisory], mentions: [compilation failed]}
olm: {stalls: [compilation failed]}
---
name: csv-port-repeated
about: A container lists one port twice. A Deployment may, but the schema of a CSV forbids it.
bundles: [{deployment: {spec: {template: {spec: {containers: [{name: operator, image: $public/$name/operator:v1.0.0, ports: [{containerPort: 8443}, {containerPort: 8443, protocol: TCP}]}]}}}}}]
gate: {findings: [BundleInvalid=Broken], mentions: ["in its CSV", Duplicate value]}
olm: {stalls: [Duplicate value]}
---
name: csv-port-two-protocols
about: The two have different protocols.
bundles: [{pod: {containers: [{name: operator, ports: [{containerPort: 18053, protocol: UDP}]}, {name: sidecar, ports: [{containerPort: 18053}]}]}, sidecars: [{}]}]
---
name: webhook-name-too-long
about: A webhook's name is a domain, and too long for a label.
bundles: [{webhooks: [{generateName: a-webhook-with-a-name-that-goes-on-and-on.widgets.operators.example.com}]}]
gate: {findings: [BundleInvalid=Broken], mentions: [over 63 characters]}
olm: {stalls: [must be no more than 63]}

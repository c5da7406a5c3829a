name: v1-dependency-installed
about: The bundle depends on a package, which is running.
bundles: [{requires: {$name-base: ">=1.0.0"}}]
packages: [{name: $name-base}]
v1: {installed: [{metadata: {name: $name-base}, catalog: {packageName: $name-base}}]}
gate: {findings: [BundleUnsupported=Broken], mentions: [$name-base]}
olm: {stalls: [has a dependency declared]}
---
name: v1-dependency-on-api
about: The catalog says that the bundle requires an API.
bundles: [{requiresAPIs: [Gadget.$name.test]}]
v1: {}
gate: {findings: [BundleUnsupported=Broken], mentions: [Gadget]}
olm: {stalls: [has a dependency declared]}
---
name: v1-rules-of-v0
about: Only the CSV asks for a later Kubernetes, a native API and a CRD, which OLM v1 ignores.
bundles:
- minKubeVersion: 1.99.0
  nativeAPIs: [Route.absent.test]
  csv: {spec: {customresourcedefinitions: {required: [{name: gadgets.absent.test, version: v1, kind: Gadget}]}}}
v1: {}
---
name: v1-webhooks
about: The bundle has a webhook, and no feature gate is on.
bundles: [{webhooks: [{}]}]
v1: {}
gate: {findings: [BundleUnsupported=Broken], mentions: [has webhooks]}
olm: {stalls: [webhookDefinitions are not supported]}
---
name: v1-api-service
about: The bundle owns an APIService.
bundles: [{csv: {spec: {apiservicedefinitions: {owned: [{name: things, group: $name.test, version: v1, kind: Thing, deploymentName: $name}]}}}}]
v1: {}
gate: {findings: [BundleUnsupported=Broken], mentions: [APIService]}
olm: {stalls: [apiServiceDefintions are not supported]}
---
name: v1-own-namespace-only
about: The bundle cannot watch all namespaces. The annotation does nothing without its feature gate.
bundles: [{installModes: [OwnNamespace]}]
v1: {extension: {metadata: {annotations: {olm.operatorframework.io/watch-namespace: $name}}}}
gate: {findings: [InstallModeUnsupported=Broken], mentions: [Subscription]}
olm: {stalls: [do not support targeting all namespaces]}
---
name: v1-all-namespaces-only
about: The bundle can watch nothing else.
bundles: [{installModes: [AllNamespaces]}]
v1: {}
---
name: v1-kind-unsupported
about: The bundle ships a DaemonSet.
bundles: [{manifests: [{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}}]}]
v1: {}
gate: {findings: [KindUnsupported=Broken], mentions: [DaemonSet]}
olm: {stalls: [unsupported resource]}
---
name: v1-kinds-supported
about: The bundle ships other kinds, and its pod needs one of them.
bundles:
- pod: {containers: [{name: operator, envFrom: [{configMapRef: {name: settings}}]}]}
  manifests:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {maxUnavailable: 1}}
v1: {}
---
name: v1-list-in-a-file
about: One file holds a List, which OLM v1 opens and OLM v0 does not.
bundles: [{manifests: [{apiVersion: v1, kind: List, metadata: {name: all}, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]}]}]
v1: {}
gate: {findings: [CheckIncomplete=Unverified], mentions: [exactly one object]}
---
name: v1-kind-not-served
about: The bundle ships a ServiceMonitor, and the cluster has no such API.
bundles: [{manifests: [{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: metrics}, spec: {}}]}]
v1: {}
gate: {findings: [APINotServed=Waiting], mentions: [ServiceMonitor]}
olm: {stalls: [no matches for kind]}
---
name: v1-crd-not-shipped
about: The CSV owns a CRD that the bundle lacks.
bundles: [{csv: {spec: {customresourcedefinitions: {owned: [{name: gadgets.$name.test, version: v1, kind: Gadget}]}}}}]
v1: {}
gate: {findings: [BundleInvalid=Broken], mentions: [gadgets.$name.test]}
olm: {stalls: [not found in bundle]}
---
name: v1-bundle-too-large
about: OLM's record of the bundle does not fit a Secret, though OLM v0 could unpack it.
bundles: [{bulk: {files: 2, bytes: 350000}}]
v1: {}
gate: {findings: [BundleTooLarge=Unverified]}
olm: {stalls: [Too long]}
---
name: v1-bundle-large
about: A bundle just below the gate's estimate does fit.
bundles: [{bulk: {files: 2, bytes: 220000}}]
v1: {}
---
name: v1-bundle-image-missing
about: The bundle's image is missing, and an older one is whole.
bundles: [{}, {image: {missing: true}}]
v1: {}
gate: {findings: [ImageNotFound=Broken], mentions: ["bundle:v1.1.0"]}
olm: {stalls: [manifest unknown]}
---
name: v1-bundle-private
about: The namespace has a login for the bundle's registry, and the manager has none.
bundles: [{image: {registry: private}}]
secrets: [{name: login}]
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: $name}, imagePullSecrets: [{name: login}]}]
v1: {}
gate: {findings: [ImageUnauthorized=Unverified], mentions: [operator-controller]}
olm: {stalls: [authentication required]}
---
name: v1-bundle-mirrored
about: Only the nodes know the mirror that has the bundle.
bundles: [{image: {registry: mirrored}}]
v1: {}
gate: {findings: [RegistryUnreachable=Unverified]}
olm: {stalls: [$mirrored]}
---
name: v1-webhooks-without-cert-manager
about: With their feature gate, webhooks need cert-manager.
bundles: [{webhooks: [{}]}]
v1: {configured: true}
gate: {findings: [APINotServed=Waiting], mentions: [cert-manager]}
olm: {stalls: [no matches for kind]}
---
name: v1-own-namespace-watched
about: With its feature gate, the annotation narrows the watch.
bundles: [{installModes: [OwnNamespace]}]
v1: {configured: true, extension: {metadata: {annotations: {olm.operatorframework.io/watch-namespace: $name}}}}
---
name: v1-own-namespace-not-named
about: The feature gate is on, and the annotation is missing.
bundles: [{installModes: [OwnNamespace]}]
v1: {configured: true}
gate: {findings: [InstallModeUnsupported=Broken], mentions: [watch-namespace]}
olm: {stalls: [do not support targeting all namespaces]}
---
name: v1-bundle-global-login
about: The manager's global pull secret opens the bundle.
bundles: [{image: {registry: private}}]
v1: {configured: true}

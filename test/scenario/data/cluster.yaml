name: min-kube-version
about: The bundle wants a newer Kubernetes.
bundles: [{minKubeVersion: 1.99.0}]
gate: {findings: [KubeVersionUnsupported=Broken], mentions: [1.99.0]}
olm: {stalls: [RequirementsNotMet, CSV version requirement not met]}
---
name: min-kube-version-unparsable
about: The minimum version has two parts, which OLM cannot parse.
bundles: [{minKubeVersion: "1.25"}]
gate: {findings: [KubeVersionUnsupported=Broken], mentions: ["1.25"]}
olm: {stalls: [CSV version parsing error]}
---
name: requirements-met
about: The minimum version has a leading v, and the native APIs are served.
bundles: [{minKubeVersion: v1.25.0, nativeAPIs: [Deployment.apps, ConfigMap]}]
---
name: native-api-missing
about: The bundle needs OpenShift's Route.
bundles: [{nativeAPIs: [Route.route.openshift.io]}]
gate: {findings: [APINotServed=Waiting], mentions: [Route]}
olm: {stalls: [RequirementsNotMet, Native API does not exist]}
---
name: native-api-from-plan
about: The cluster lacks a native API, but the plan brings its CRD.
bundles: [{nativeAPIs: [Widget.$name.test], requires: {$name-dep: ">=1.0.0"}}]
packages: [{name: $name-dep, bundles: [{provides: [Widget.$name.test]}]}]
olm: {installs: [$name.v1.0.0, $name-dep.v1.0.0]}
---
name: removed-api
about: The bundle ships a v1beta1 CRD.
bundles:
- manifests:
  - apiVersion: apiextensions.k8s.io/v1beta1
    kind: CustomResourceDefinition
    metadata: {name: widgets.$name.test}
    spec: {group: $name.test, version: v1, names: {kind: Widget, plural: widgets}, scope: Namespaced}
gate: {findings: [APINotServed=Broken], mentions: [v1beta1]}
olm: {stalls: [InstallComponentFailed, api-server resource not found]}
---
name: shipped-api-missing
about: The bundle ships a ServiceMonitor, and the cluster has no Prometheus operator.
bundles: [{manifests: [{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: metrics}}]}]
gate: {findings: [APINotServed=Waiting], mentions: [ServiceMonitor]}
olm: {stalls: [api-server resource not found]}
---
name: kind-unsupported
about: The bundle ships a Job, which OLM does not install.
bundles: [{manifests: [{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}}]}]
gate: {findings: [KindUnsupported=Broken], mentions: [Job]}
olm: {stalls: [InstallComponentFailed, UnsupportedResource]}
---
name: kinds-supported
about: The bundle ships less common kinds that OLM does install.
bundles:
- manifests:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget}, spec: {maxUnavailable: 1}}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
older: [{than: v0.32.0, because: It does not install a NetworkPolicy., gate: {findings: [KindUnsupported=Broken]}, olm: {stalls: [UnsupportedResource]}}]
---
name: crd-version-dropped
about: The bundle's CRD drops a version that the cluster has stored.
bundles: [{provides: [Widget.$name.test]}]
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$name.test}
  spec:
    group: $name.test
    names: {kind: Widget, plural: widgets}
    scope: Namespaced
    versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
gate: {findings: [CRDVersionDropped=Broken], mentions: [v1alpha1]}
olm: {stalls: [risk of data loss]}
---
name: crd-unserved-version-dropped
about: The dropped version is no longer served, so discovery does not show it, but it is still stored.
bundles: [{provides: [Widget.$name.test]}]
objects:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.$name.test}
  spec:
    group: $name.test
    names: {kind: Widget, plural: widgets}
    scope: Namespaced
    versions:
    - {name: v1alpha1, served: false, storage: true, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
gate: {findings: [CRDVersionDropped=Broken], mentions: [v1alpha1]}
olm: {stalls: [risk of data loss]}
---
name: node-selector
about: The Subscription's node selector matches no node.
subscription: {config: {nodeSelector: {pool: absent}}}
gate: {findings: [NoMatchingNode=Advisory], mentions: [pool]}
olm: {stalls: [Unschedulable]}
---
name: aggregated-api-down
about: An aggregated API is down. This operator runs no discovery, so it installs.
alone: true
objects:
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.$name.test}
  spec:
    group: $name.test
    version: v1
    groupPriorityMinimum: 100
    versionPriority: 100
    insecureSkipTLSVerify: true
    service: {namespace: $name, name: absent}
gate: {findings: [APIServiceUnavailable=Advisory], mentions: [v1.$name.test]}

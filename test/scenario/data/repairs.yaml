name: roll-back
about: CRDs, roles and webhooks differ between the versions. The repair is interrupted after every step, and a sync does not undo it.
only: node
slow: true
catalog: {}
serves: true
bundles:
- &first
  provides: [Widget.$name.test]
  webhooks: [{generateName: first.$name.test, failurePolicy: Ignore, rules: &widgets [{apiGroups: [$name.test], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]}]
  csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]}}}}
  manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [services], verbs: [get]}]}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
- publish:
  - *first
  - &second
    provides: [Widget.$name.test]
    schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {added: {type: string}}}
    webhooks: [{generateName: second.$name.test, failurePolicy: Ignore, rules: *widgets}]
    csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]}]}}}}
    manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
    pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}
    deployment: {spec: {minReadySeconds: 300}}
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['is stuck']}]
- fix: OperatorDown
  interrupt: true
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{findings: [NoUpgradePath=Advisory], mentions: [a roll-back keeps]}]
  samePod: true
  run:
  - {line: kubectl -n $name get widgets.$name.test kept}
  - {line: "kubectl get crd widgets.$name.test -o yaml", prints: ["added:"]}
  - {line: "kubectl auth can-i get nodes --as system:serviceaccount:$name:$name"}
  - {line: "kubectl auth can-i list namespaces --as system:serviceaccount:$name:$name", exit: 1}
  - {line: kubectl get clusterrole $name-shipped -o yaml, prints: [services]}
  - {line: "kubectl get validatingwebhookconfigurations -o name | grep $name.test | cut -d/ -f2 | cut -d. -f1 | xargs | grep -x first"}
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name}, spec: {installPlanApproval: Automatic, channel: stable}}
- {pause: 15s, olm: {installs: [$name.v1.0.0]}, samePod: true}
- fix: NoUpgradePath
  run:
  - {line: kubectl subgate repair $name -n $name, prints: ["run: kubectl -n $name delete clusterserviceversion $name-rollback"]}
  - {line: kubectl -n $name delete clusterserviceversion $name-rollback}
- olm: {stalls: ["CSV $name.v1.1.0"]}
---
name: roll-back-recreate
about: The same where the Deployment stops its old pod first, and the group fails forward.
only: node
slow: true
catalog: {}
groups: [{upgradeStrategy: TechPreviewUnsafeFailForward}]
bundles:
- &first
  provides: [Widget.$name.test]
  webhooks: [{generateName: first.$name.test, failurePolicy: Ignore, rules: &widgets [{apiGroups: [$name.test], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]}]
  csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]}}}}
  manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [services], verbs: [get]}]}]
  deployment: {spec: {strategy: {type: Recreate}}}
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
- publish:
  - *first
  - &second
    provides: [Widget.$name.test]
    schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {added: {type: string}}}
    webhooks: [{generateName: second.$name.test, failurePolicy: Ignore, rules: *widgets}]
    csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]}]}}}}
    manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
    pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}
    deployment: {spec: {minReadySeconds: 300, strategy: {type: Recreate}}}
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['is stuck']}]
- fix: OperatorDown
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{findings: [NoUpgradePath=Advisory], mentions: [a roll-back keeps]}]
  run:
  - {line: kubectl -n $name get widgets.$name.test kept}
  - {line: "kubectl get crd widgets.$name.test -o yaml", prints: ["added:"]}
  - {line: "kubectl auth can-i get nodes --as system:serviceaccount:$name:$name"}
  - {line: "kubectl auth can-i list namespaces --as system:serviceaccount:$name:$name", exit: 1}
  - {line: kubectl get clusterrole $name-shipped -o yaml, prints: [services]}
  - {line: "kubectl get validatingwebhookconfigurations -o name | grep $name.test | cut -d/ -f2 | cut -d. -f1 | xargs | grep -x first"}
---
name: roll-forward
about: A later release skips the failed one. The repair is interrupted after every step.
only: node
slow: true
catalog: {}
serves: true
bundles:
- &first
  provides: [Widget.$name.test]
  webhooks: [{generateName: first.$name.test, failurePolicy: Ignore, rules: &widgets [{apiGroups: [$name.test], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]}]
  csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]}}}}
  manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [services], verbs: [get]}]}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
- publish:
  - *first
  - &second
    provides: [Widget.$name.test]
    schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {added: {type: string}}}
    webhooks: [{generateName: second.$name.test, failurePolicy: Ignore, rules: *widgets}]
    csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]}]}}}}
    manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
    pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}
    deployment: {spec: {minReadySeconds: 300}}
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['is stuck']}]
- publish: [*first, *second, {<<: *first, schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {added: {type: string}}}, skips: [1.0.0, 1.1.0]}]
  run: [{line: kubectl subgate repair $name -n $name, exit: 1, prints: [roll forward]}]
- fix: OperatorDown
  interrupt: true
  olm: {installs: [$name.v1.2.0]}
  verdicts: [{}]
  run:
  - {line: kubectl -n $name get widgets.$name.test kept}
  - {line: "kubectl get crd widgets.$name.test -o yaml", prints: ["added:"]}
  - {line: "kubectl auth can-i get nodes --as system:serviceaccount:$name:$name"}
  - {line: "kubectl auth can-i list namespaces --as system:serviceaccount:$name:$name", exit: 1}
  - {line: kubectl get clusterrole $name-shipped -o yaml, prints: [services]}
  - {line: "kubectl get validatingwebhookconfigurations -o name | grep $name.test | cut -d/ -f2 | cut -d. -f1 | xargs | grep -x first"}
---
name: roll-forward-recreate
about: The same where the Deployment stops its old pod first, and the group fails forward.
only: node
slow: true
catalog: {}
groups: [{upgradeStrategy: TechPreviewUnsafeFailForward}]
bundles:
- &first
  provides: [Widget.$name.test]
  webhooks: [{generateName: first.$name.test, failurePolicy: Ignore, rules: &widgets [{apiGroups: [$name.test], apiVersions: [v1], resources: [widgets], operations: [DELETE]}]}]
  csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]}}}}
  manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [services], verbs: [get]}]}]
  deployment: {spec: {strategy: {type: Recreate}}}
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
- publish:
  - *first
  - &second
    provides: [Widget.$name.test]
    schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {added: {type: string}}}
    webhooks: [{generateName: second.$name.test, failurePolicy: Ignore, rules: *widgets}]
    csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [namespaces], verbs: [list]}]}]}}}}
    manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $name-shipped}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]
    pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}
    deployment: {spec: {minReadySeconds: 300, strategy: {type: Recreate}}}
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['is stuck']}]
- publish: [*first, *second, {<<: *first, schema: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {added: {type: string}}}, skips: [1.0.0, 1.1.0]}]
  run: [{line: kubectl subgate repair $name -n $name, exit: 1, prints: [roll forward]}]
- fix: OperatorDown
  olm: {installs: [$name.v1.2.0]}
  verdicts: [{}]
  run:
  - {line: kubectl -n $name get widgets.$name.test kept}
  - {line: "kubectl get crd widgets.$name.test -o yaml", prints: ["added:"]}
  - {line: "kubectl auth can-i get nodes --as system:serviceaccount:$name:$name"}
  - {line: "kubectl auth can-i list namespaces --as system:serviceaccount:$name:$name", exit: 1}
  - {line: kubectl get clusterrole $name-shipped -o yaml, prints: [services]}
  - {line: "kubectl get validatingwebhookconfigurations -o name | grep $name.test | cut -d/ -f2 | cut -d. -f1 | xargs | grep -x first"}
---
name: roll-back-past-unsound-fix
about: The release that skips the failed one is broken too, so both are kept out. The next repair takes a sound one.
only: node
slow: true
catalog: {form: no-image}
serves: true
then:
- publish: [{}, &crash {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}, deployment: {spec: {minReadySeconds: 300}}}]
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['is stuck']}]
- publish: [{}, *crash, &unsound {skips: [1.0.0, 1.1.0], operator: {missing: true}}]
  run: [{line: kubectl subgate upgrades $name -n $name, exit: 1, prints: [1.2.0]}]
- run: [{line: kubectl subgate repair $name -n $name --yes, prints: [roll back from, is kept out too]}]
  samePod: true
- publish: [{}, *crash, *unsound, {skips: [1.0.0, 1.1.0, 1.2.0]}]
  verdicts: [{findings: [NoUpgradePath=Advisory], mentions: [keeps $name.v1.3.0 out]}]
- {fix: NoUpgradePath, olm: {installs: [$name.v1.3.0]}, verdicts: [{}]}
---
name: roll-back-refused-for-crd
about: The failed version stores its resources in a version that the old one does not know.
only: node
slow: true
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- publish:
  - *first
  - provides: [Widget.$name.test]
    crd: {spec: {versions: [{name: v2, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}, {name: v1, served: true, storage: false, schema: *any}]}}
    pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}
    deployment: {spec: {minReadySeconds: 300}}
  run: [{line: kubectl subgate repair $name -n $name --yes, exit: 1, prints: [now stores its resources as v2]}]
  samePod: true
---
name: roll-back-refused-for-image
about: The old version is no longer in the registry, and its pod would pull it.
only: node
slow: true
catalog: {form: no-image}
bundles: [&first {pullPolicy: Always}]
then:
- publish: [*first, {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}, deployment: {spec: {minReadySeconds: 300}}}]
  olm: {stalls: ["CSV $name.v1.1.0: Installing"]}
- unpush: $public/$name/operator:v1.0.0
  run: [{line: kubectl subgate repair $name -n $name, exit: 1, prints: ["operator:v1.0.0, which is no longer in the registry"]}]
---
name: failed-csv-deleted-by-hand
about: Someone has deleted the failed CSV, and the working pod with it.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'exit 3']}]}, deployment: {spec: {minReadySeconds: 300}}}]
  olm: {stalls: ["CSV $name.v1.1.0: Installing", "AtLatestKnown $name.v1.1.0"]}
- delete: {kind: ClusterServiceVersion, name: $name.v1.1.0}
- {fix: CSVDeleted, olm: {installs: [$name.v1.0.0]}, verdicts: [{findings: [NoUpgradePath=Advisory]}]}
---
name: fix-waits-behind-outage
about: The installed version is down, so OLM does not let the release that mends it begin.
only: node
slow: true
catalog: {form: no-image}
bundles: [&first {pod: {containers: [{name: operator, envFrom: [{configMapRef: {name: settings}}]}]}}]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $name}}]
then:
- run: [{line: kubectl -n $name delete configmap settings}, {line: kubectl -n $name delete pod -l app=$name}]
- olm: {stalls: ["CSV $name.v1.0.0: Installing"]}
- publish: [*first, {}]
  olm: {stalls: ["CSV $name.v1.1.0: Pending"]}
- run: [{line: kubectl subgate repair $name -n $name --yes, prints: [which is down]}]
- {olm: {installs: [$name.v1.1.0]}, verdicts: [{}]}
---
name: adoption
about: The Subscription was deleted and made again. The repair adopts the CSV with no restart.
only: node
slow: true
catalog: {form: no-image}
before: [{install: {}}, {delete: {kind: Subscription, name: $name}}]
gate: {findings: [UnownedCSV=Broken], mentions: [kubectl subgate repair]}
olm: {stalls: [exists and is not referenced by a subscription]}
then:
- run: [{line: kubectl subgate audit -n $name --fail-on never, prints: ["ClusterServiceVersion $name/$name.v1.0.0: no Subscription owns it"]}]
- {fix: UnownedCSV, olm: {installs: [$name.v1.0.0]}, verdicts: [{}], samePod: true}
- run:
  - {line: kubectl -n $name scale deployment $name --replicas=0}
  - {line: "kubectl -n $name get subscriptions.operators.coreos.com $name -o yaml", prints: [subgate.io/bypass]}
  - {line: kubectl subgate audit -n $name, exit: 1, prints: [OperatorDown]}
- run: [{line: kubectl -n $name delete subscriptions.operators.coreos.com $name, prints: [the operator keeps running]}]
---
name: unpack-restarted
about: The bundle image arrives after its unpack Job has failed.
only: node
slow: true
catalog: {}
groups: [{annotations: {operatorframework.io/bundle-unpack-timeout: 40s}}]
bundles: [{image: {missing: true}}]
gate: {findings: [ImageNotFound=Broken]}
olm: {stalls: [DeadlineExceeded]}
then:
- {push: [{}], fix: BundleUnpackFailed, olm: {installs: [$name.v1.0.0]}, verdicts: [{}]}
---
name: approve-within-limits
about: A pinned operator is approved up to its pin, then up to a version, and never to a release that is broken.
only: node
slow: true
catalog: {form: no-image}
bundles: [{}, {}, {}, {minKubeVersion: 9.0.0}]
subscription: {approval: Manual, startingCSV: $name.v1.0.0}
gate: {findings: [LaterUpgradeBroken=Advisory]}
olm: {awaitsApproval: $name.v1.0.0}
then:
- run: [{once: true, line: kubectl subgate approve $name -n $name, prints: [for $name.v1.0.0, $name.v1.0.0 is installed]}]
- olm: {awaitsApproval: $name.v1.1.0}
  run:
  - {once: true, line: kubectl subgate approve $name -n $name, prints: [$name.v1.0.0 is installed]}
  - {line: kubectl subgate explain $name -n $name, prints: [to leave that pin for $name.v1.1.0]}
  - {once: true, line: kubectl subgate approve $name -n $name --up-to 1.0.5, exit: 1, prints: [is past --up-to 1.0.5]}
  - {once: true, line: kubectl subgate approve $name -n $name --up-to 1.2.0, prints: [for $name.v1.1.0, $name.v1.2.0 is installed]}
  - {once: true, line: kubectl subgate approve $name -n $name --up-to 2.0.0, exit: 1, prints: [KubeVersionUnsupported]}
- run: [{line: kubectl -n $name get csv $name.v1.3.0, exit: 1, prints: [NotFound]}]
---
name: approve-spares-neighbour
about: The plan also holds an upgrade that would take a neighbour off its pin.
only: node
slow: true
catalog: {form: no-image}
packages: [{name: $name-pinned, bundles: [{}, {}]}]
before: [{install: {package: $name-pinned, approval: Manual, startingCSV: $name-pinned.v1.0.0}}]
subscription: {approval: Manual}
olm: {awaitsApproval: $name.v1.0.0}
then:
- run: [{once: true, line: kubectl subgate approve $name -n $name --timeout 20s, exit: 1, prints: [$name-pinned.v1.1.0 is past the startingCSV of Subscription $name-pinned]}]
- olm: {awaitsApproval: $name.v1.0.0}
---
name: crd-stuck-in-deletion
about: A resource's finalizer keeps a deleted CRD from going, and the next release would not fit that CRD.
only: node
slow: true
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: main, namespace: $name, finalizers: [$name.test/clean-up]}}
- run:
  - {line: kubectl delete crd widgets.$name.test --wait=false}
  - {line: kubectl subgate audit -A --fail-on never --skip-images, prints: ["widgets.$name.test: its deletion waits for the finalizer $name.test/clean-up on $name/main"]}
- publish: [*first, {<<: *first, crd: {spec: {scope: Cluster}}}]
  run: [{line: kubectl subgate explain $name -n $name --fail-on never, prints: ['finalizer $name.test/clean-up on "main"']}]
- patch: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: main, namespace: $name, finalizers: null}}
  run: [{line: kubectl get crd widgets.$name.test -o yaml | grep deletionTimestamp, exit: 1}]
---
name: failed-plan-spares-what-runs
about: The plan of a third release fails, and its cause stays. That is no reason to leave the second.
only: node
slow: true
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- patch: {apiVersion: v1, kind: Namespace, metadata: {name: $name, labels: {subgate.io/mode: warn}}}
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}, size: large}
- {publish: [*first, *first], olm: {installs: [$name.v1.1.0]}}
- publish: [*first, *first, {<<: *first, schema: {type: object, properties: {size: {type: integer}}}}]
  olm: {stalls: ["]: Failed"]}
  run: [{line: kubectl subgate repair $name -n $name, exit: 1, prints: [roll back from $name.v1.2.0 to $name.v1.1.0]}]
- run: [{line: kubectl subgate repair $name -n $name --yes}]
- {olm: {installs: [$name.v1.1.0]}}
---
name: roll-back-refused-for-conversion
about: The failed release converts existing resources, and OLM would take its webhook off their CRD.
only: node
slow: true
alone: true
catalog: {form: no-image}
groups: [{allNamespaces: true}]
bundles: [&first {provides: [Widget.$name.test], installModes: [AllNamespaces]}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: old, namespace: $name}}
- publish:
  - *first
  - <<: *first
    webhooks: [{type: ConversionWebhook, conversionCRDs: [widgets.$name.test], webhookPath: /convert}]
    pod: {containers: [{name: operator, command: [/bin/busybox, "false"]}]}
    deployment: {spec: {minReadySeconds: 300}}
  run: [{line: kubectl subgate repair $name -n $name, exit: 1, prints: [converts the resources of CRD widgets.$name.test]}]

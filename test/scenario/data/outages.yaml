name: csv-deleted
about: Someone deletes the CSV under a live Subscription. The repair brings back the same version.
only: node
bundles: [{provides: [Widget.$name.test]}]
then:
- create: {apiVersion: $name.test/v1, kind: Widget, metadata: {name: kept, namespace: $name}}
- delete: {kind: ClusterServiceVersion, name: $name.v1.0.0}
  verdicts: [{findings: [CSVDeleted=Broken]}]
  run: [{line: kubectl subgate repair $name -n $name, exit: 1, prints: [Nothing was changed]}]
- fix: CSVDeleted
  olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
  run: [{line: kubectl -n $name get widgets.$name.test kept}, {line: kubectl subgate repair $name -n $name, prints: [nothing to repair]}]
---
name: crash-after-upgrade
about: The new version exits at once. Its neighbour is told, and every command fails.
only: node
# On Kubernetes 1.29, other scenarios' dead conversion webhooks stop the garbage collector, which its roll-back needs.
alone: true
catalog: {form: no-image}
packages: [{name: $name-beside}]
before: [{install: {package: $name-beside}}]
serves: true
then:
- publish: [{}, {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'echo starting; exit 3']}]}, deployment: {spec: {minReadySeconds: 300}}}]
  packages: [{name: $name-beside}]
  verdicts:
  - {findings: [OperatorDown=Broken], mentions: ['container "operator" keeps exiting with code 3']}
  - {of: $name-beside, findings: [NamespaceBlocked=Broken], mentions: [$name.v1.1.0]}
  run:
  - {line: kubectl subgate explain $name -n $name, exit: 1, prints: ['its log says: starting', 'kubectl subgate repair']}
  - {line: kubectl subgate upgrades $name -n $name, exit: 1, prints: ['OperatorDown']}
  - {line: kubectl subgate audit -n $name, exit: 1, prints: [OperatorDown, NamespaceBlocked]}
  - {line: kubectl -n $name get events --field-selector reason=OperatorDown, prints: [keeps exiting]}
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name}, spec: {config: {env: [{name: A, value: b}]}}}
- patch: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: $name, namespace: $name}, spec: {config: null}}
- {fix: OperatorDown, olm: {installs: [$name.v1.0.0]}, verdicts: [{findings: [NoUpgradePath=Advisory]}, {of: $name-beside}], samePod: true}
---
name: init-container-crashes
about: An init container of the new version fails.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {initContainers: [{}], pod: {initContainers: [{name: init, command: [/bin/busybox, sh, -c, 'echo cannot migrate; exit 2']}]}}]
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['init container "init" keeps exiting with code 2']}]
  run: [{line: kubectl subgate explain $name -n $name, exit: 1, prints: ['cannot migrate']}]
---
name: liveness-probe-fails
about: The kubelet stops the container over its probe.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {pod: {containers: [{name: operator, livenessProbe: {tcpSocket: {port: 1}, periodSeconds: 2, failureThreshold: 1, terminationGracePeriodSeconds: 1}}]}, deployment: {spec: {minReadySeconds: 300}}}]
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['fails its liveness probe']}]
---
name: readiness-probe-fails
about: The container runs, and never turns ready.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {pod: {containers: [{name: operator, readinessProbe: {tcpSocket: {port: 1}, periodSeconds: 5, failureThreshold: 1}}]}}]
  verdicts: [{findings: [OperatorDown=Waiting], mentions: ['fails its readiness probe']}]
  run: [{line: kubectl subgate explain $name -n $name, exit: 1, prints: ['fails its readiness probe']}]
---
name: pod-stays-unscheduled
about: No node matches the new version. The gate only advised of that, and now sees it.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {nodeSelector: {disk: absent}}]
  verdicts: [{findings: [OperatorDown=Waiting, NoMatchingNode=Advisory], mentions: [cannot be scheduled]}]
---
name: out-of-memory
about: The new version needs more than its limit. The fix is set, and OLM is made to apply it.
only: node
slow: true
catalog: {form: no-image}
serves: true
then:
- publish:
  - {}
  - pod: {containers: [{name: operator, resources: {limits: {memory: 24Mi}}, command: [/bin/busybox, sh, -c, '/bin/busybox dd if=/dev/zero of=/dev/null bs=48M count=1 && exec /bin/busybox sleep 86400']}]}
    deployment: {spec: {minReadySeconds: 10}}
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['OOMKilled at its memory limit of 24Mi']}]
- {fix: OperatorDown, verdicts: [{findings: [OperatorDown=Broken, ConfigNotApplied=Advisory]}]}
- {fix: ConfigNotApplied, olm: {installs: [$name.v1.1.0]}, verdicts: [{}]}
---
name: undeclared-api
about: The operator watches an API that it does not declare, and that another package provides.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'echo "error: no matches for kind \"Route\" in version \"$name.test/v1\""; exit 1']}]}, deployment: {spec: {minReadySeconds: 300}}}]
  packages: [{name: $name-router, bundles: [{provides: [Route.$name.test]}]}]
  run: [{line: kubectl subgate explain $name -n $name, exit: 1, prints: ['which the cluster does not serve', 'its log says: error: no matches for kind', 'provides it: "$name-router"']}]
---
name: forbidden-request
about: The operator has a Role, and lists across the cluster.
only: node
slow: true
catalog: {form: no-image}
then:
- publish: [{}, {pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, 'echo "secrets is forbidden: User \"system:serviceaccount:$name:$name\" cannot list resource \"secrets\" in API group \"\" at the cluster scope"; exit 1']}]}, deployment: {spec: {minReadySeconds: 300}}}]
  run: [{line: kubectl subgate explain $name -n $name, exit: 1, prints: ['may not list secrets across the cluster', 'its log says: secrets is forbidden']}]
- fix: explain
  run: [{line: kubectl subgate explain $name -n $name, exit: 1, prints: ['allowed by now']}, {line: "kubectl delete clusterrole,clusterrolebinding $name-$name-list-secrets"}]
---
name: crash-once-ready
about: The new version turns ready, and then fails on an object. Its CSV flaps through Succeeded, so the old one is gone.
only: node
slow: true
catalog: {form: no-image}
bundles: [&first {provides: [Widget.$name.test]}]
then:
- publish: [*first, {<<: *first, pod: {containers: [{name: operator, command: [/bin/busybox, sh, -c, '/bin/busybox sleep 8; echo "unable to start: Widget.$name.test \"main\" is invalid: spec.size: Required value"; exit 1']}]}}]
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['keeps exiting with code 1']}]
  run:
  - {line: kubectl subgate explain $name -n $name, exit: 1, prints: ['refuses the Widget "main"', 'by the CRD of $name.v1.1.0', 'to leave this release']}
  - {line: kubectl -n $name get csv $name.v1.0.0, exit: 1, prints: [NotFound]}
- run: [{line: kubectl subgate repair $name -n $name --yes, prints: [roll back from $name.v1.1.0 to $name.v1.0.0]}]
- {olm: {installs: [$name.v1.0.0]}, verdicts: [{findings: [NoUpgradePath=Advisory]}]}
---
name: sidecar-loses-its-mount
about: A sidecar of the new version still reads a file that is no longer mounted.
only: node
slow: true
catalog: {form: no-image}
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: certificate, namespace: $name}, data: {tls.crt: x}}]
bundles:
- &first
  sidecars: [{}]
  pod:
    volumes: [{name: tls, configMap: {name: certificate}}]
    containers: [{name: sidecar, command: &read [/bin/busybox, sh, -c, '/bin/busybox cat /etc/tls/tls.crt && exec /bin/busybox sleep 86400'], volumeMounts: [{name: tls, mountPath: /etc/tls}]}]
then:
- publish: [*first, {sidecars: [{}], pod: {containers: [{name: sidecar, command: *read}]}, deployment: {spec: {minReadySeconds: 10}}}]
  verdicts: [{findings: [OperatorDown=Broken], mentions: ['container "sidecar" keeps exiting']}]
  run: [{line: kubectl subgate explain $name -n $name, exit: 1, prints: ['where the last version mounted volume "tls"']}]
- {fix: explain}
- {fix: ConfigNotApplied, olm: {installs: [$name.v1.1.0]}, verdicts: [{}]}
---
name: one-restart
about: The container ends once, and then runs.
only: node
slow: true
catalog: {form: no-image}
bundles: [{pod: {volumes: [{name: state, emptyDir: {}}], containers: [{name: operator, volumeMounts: [{name: state, mountPath: /state}], command: [/bin/busybox, sh, -c, '[ -f /state/ran ] && exec /bin/busybox sleep 86400; /bin/busybox touch /state/ran; /bin/busybox sleep 20; exit 1']}]}}]
then:
- {verdicts: [{}], passes: 70s}
- run: [{line: "kubectl -n $name get pods -l app=$name -o jsonpath={..restartCount}", prints: ["1"]}, {line: kubectl subgate audit -n $name}]
---
name: slow-rolling-update
about: A new pod takes a while to be available, within what its probe allows.
only: node
slow: true
catalog: {form: no-image}
serves: true
then:
- verdicts: [{}]
- publish: [{}, {pod: {containers: [{name: operator, readinessProbe: {exec: {command: [/bin/busybox, "true"]}, initialDelaySeconds: 45, timeoutSeconds: 10}}]}}]
  olm: {stalls: ["CSV $name.v1.1.0: Installing"]}
  verdicts: [{}]
  passes: 60s
- {olm: {installs: [$name.v1.1.0]}, verdicts: [{}]}
---
name: drained-node
about: The pod waits for a node that is cordoned.
only: node
slow: true
catalog: {form: no-image}
alone: true
then:
- verdicts: [{}]
- run: [{line: kubectl cordon -l kubernetes.io/os=linux}, {line: kubectl -n $name delete pod -l app=$name}]
- run: [{line: kubectl -n $name get pods -l app=$name, prints: [Pending]}, {line: sleep 50}, {line: kubectl uncordon -l kubernetes.io/os=linux}]
- olm: {installs: [$name.v1.0.0]}
  verdicts: [{}]
  run: [{line: "! kubectl -n $name get events -o custom-columns=:reason | grep -E 'OperatorDown|InstallFailed'"}]
---
name: scaled-to-zero
about: Someone has scaled the operator down, which OLM takes for available.
only: node
slow: true
then:
- run: [{line: kubectl -n $name scale deployment $name --replicas=0}]
- verdicts: [{findings: [OperatorDown=Waiting], mentions: [set to zero]}]
- {fix: OperatorDown, verdicts: [{}]}

name: secret-volume-missing
about: The pod mounts a Secret that nothing creates.
bundles: [{pod: {volumes: [{name: v, secret: {secretName: tls}}], containers: [{name: operator, volumeMounts: [{name: v, mountPath: /v}]}]}}]
gate: {findings: [PodReferenceMissing=Waiting], mentions: ['Secret "tls"', "volumes[v]"]}
olm: {stalls: ['secret "tls" not found']}
---
name: secret-volume-exists
about: The Secret is there.
bundles: [{pod: {volumes: [{name: v, secret: {secretName: tls}}], containers: [{name: operator, volumeMounts: [{name: v, mountPath: /v}]}]}}]
objects: [{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: $name}, stringData: {key: value}}]
---
name: references-not-needed
about: What is absent is optional, or is not mounted, or comes from the cluster itself.
bundles:
- pod:
    volumes: [{name: unused, secret: {secretName: absent}}, {name: v, secret: {secretName: absent, optional: true}}, {name: ca, configMap: {name: kube-root-ca.crt}}]
    containers: [{name: operator, envFrom: [{configMapRef: {name: absent, optional: true}}], volumeMounts: [{name: v, mountPath: /v}, {name: ca, mountPath: /ca}]}]
---
name: references-shipped
about: The bundle ships all that its pod refers to.
bundles:
- pod:
    priorityClassName: $name
    containers: [{name: operator, envFrom: [{secretRef: {name: token}}], env: [{name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}]}]
  manifests:
  - {apiVersion: v1, kind: Secret, metadata: {name: token}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: debug}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: $name}, value: 1}
---
name: config-secret-missing
about: The Subscription takes variables from a Secret that does not exist.
subscription: {config: {envFrom: [{secretRef: {name: cloud}}]}}
gate: {findings: [PodReferenceMissing=Waiting], mentions: ['Secret "cloud"']}
olm: {stalls: [CreateContainerConfigError, 'secret "cloud" not found']}
older:
- than: v0.28.0
  because: It ignores envFrom.
  gate: {}
  olm: {installs: [$name.v1.0.0]}
---
name: config-map-key-missing
about: The ConfigMap exists, and lacks the key.
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $name}, data: {level: debug}}]
subscription: {config: {env: [{name: URL, valueFrom: {configMapKeyRef: {name: settings, key: url}}}]}}
gate: {findings: [PodReferenceMissing=Waiting], mentions: ['no key "url"']}
olm: {stalls: [couldn't find key url]}
---
name: account-not-made
about: The pod's service account has no permissions, so OLM does not make it.
bundles: [{pod: {serviceAccountName: other}}]
gate: {findings: [PodReferenceMissing=Waiting], mentions: ['ServiceAccount "other"']}
olm: {stalls: ['serviceaccount "other" not found']}
---
name: account-made-beforehand
about: Someone else has made it.
bundles: [{pod: {serviceAccountName: other}}]
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: other, namespace: $name}}]
---
name: claim-missing
about: The pod has a claim that does not exist.
subscription: {config: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
gate: {findings: [PodReferenceMissing=Waiting], mentions: [PersistentVolumeClaim]}
olm: {stalls: ['persistentvolumeclaim "data" not found']}
---
name: priority-class-missing
about: The pod names a PriorityClass that does not exist.
bundles: [{pod: {priorityClassName: absent}}]
gate: {findings: [PodReferenceMissing=Waiting], mentions: [priorityClassName]}
olm: {stalls: [no PriorityClass with name absent]}
---
name: runtime-class-missing
about: The pod names a RuntimeClass that does not exist.
bundles: [{pod: {runtimeClassName: absent}}]
gate: {findings: [PodReferenceMissing=Waiting], mentions: [runtimeClassName]}
olm: {stalls: ['RuntimeClass "absent" not found']}
---
name: pod-not-awaited
about: The pod cannot start, but the Deployment may have no pod available, so the CSV succeeds.
bundles: [{pod: {serviceAccountName: other}, deployment: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}}]
gate: {findings: [PodReferenceMissing=Advisory]}
---
name: pod-scaled-down
about: A Deployment with no replicas needs nothing.
bundles: [{replicas: 0, pod: {serviceAccountName: other, containers: [{name: operator, resources: {limits: {cpu: 512}}}]}}]
---
name: cpu-beyond-every-node
about: The limit is 512 CPUs, and the request defaults to it.
bundles: [{pod: {containers: [{name: operator, resources: {limits: {cpu: 512}}}]}}]
gate: {findings: [PodUnschedulable=Advisory], mentions: [512 cpu, spec.config.resources.requests.cpu]}
olm: {stalls: [Insufficient cpu]}
---
name: cpu-limit-only-high
about: The scheduler goes by the request.
bundles: [{pod: {containers: [{name: operator, resources: {requests: {cpu: 1m}, limits: {cpu: 512}}}]}}]
---
name: device-on-no-node
about: The pod asks for a device that no node has.
subscription: {config: {resources: {limits: {example.com/gpu: 1}}}}
gate: {findings: [PodUnschedulable=Advisory], mentions: [example.com/gpu]}
olm: {stalls: [Insufficient example.com/gpu]}
---
name: replicas-kept-apart
about: Two replicas must be on different nodes, and there is one.
bundles: [{replicas: 2, pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: $name}}}]}}}}]
gate: {findings: [PodUnschedulable=Advisory], mentions: [room for 1, spec.config.affinity]}
olm: {stalls: [anti-affinity]}
---
name: replicas-let-together
about: The Subscription has the fix that the gate gives for that.
bundles: [{replicas: 2, pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: $name}}}]}}}}]
subscription: {config: {affinity: {podAntiAffinity: {}}}}
---
name: spread-key-on-no-node
about: The pod must spread over zones, and no node has one.
bundles: [{pod: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]}}]
gate: {findings: [PodUnschedulable=Advisory], mentions: [topology.kubernetes.io/zone]}
olm: {stalls: [topology spread constraints]}
---
name: pool-tainted
about: The Subscription picks the infrastructure nodes, and does not tolerate their taint.
objects: [{apiVersion: v1, kind: Node, metadata: {name: $name, labels: {pool: $name}}, spec: {taints: [{key: infra, effect: NoSchedule}]}}]
subscription: {config: {nodeSelector: {pool: $name}}}
gate: {findings: [PodUnschedulable=Advisory], mentions: ['spec.config.tolerations: [{"key":"infra","operator":"Exists","effect":"NoSchedule"}]']}
olm: {stalls: [untolerated taint]}
alone: true
---
name: root-image
about: The pod must not run as root, and its image names no user.
bundles: [{pod: {securityContext: {runAsNonRoot: true}}}]
gate: {findings: [RunsAsRoot=Advisory], mentions: [runAsNonRoot]}
olm: {stalls: [image will run as root]}
---
name: root-image-named-user
about: The image of an init container has a user by name, which the kubelet cannot tell from root.
bundles: [{operator: {user: "1000"}, initContainers: [{user: nobody}], pod: {securityContext: {runAsNonRoot: true}}}]
gate: {findings: [RunsAsRoot=Advisory], mentions: ['"nobody"']}
olm: {stalls: [non-numeric user]}
---
name: root-image-avoided
about: One image has a numeric user, and the other container is given one.
bundles: [{operator: {user: "1000:0"}, sidecars: [{}], pod: {securityContext: {runAsNonRoot: true}, containers: [{name: operator}, {name: sidecar, securityContext: {runAsUser: 1000}}]}}]
---
name: claim-class-missing
about: The pod's claim is on a storage class that does not exist.
bundles: [{pod: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}]
objects:
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $name}, spec: {storageClassName: $name, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
gate: {findings: [ClaimUnbound=Advisory], mentions: ['StorageClass "$name"']}
olm: {stalls: [unbound immediate PersistentVolumeClaims]}
---
name: claim-bound-by-hand
about: The class does not exist either, and the claim names a volume that someone has made.
only: node
bundles: [{pod: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}]
objects:
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: $name}, spec: {storageClassName: $name, accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /run}}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: $name}
  spec: {storageClassName: $name, volumeName: $name, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
name: secret-key-missing
about: The Secret exists, and lacks the key.
objects: [{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: $name}, stringData: {user: someone}}]
subscription: {config: {env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: cloud, key: token}}}]}}
gate: {findings: [PodReferenceMissing=Waiting], mentions: ['no key "token"']}
olm: {stalls: [couldn't find key token]}
---
name: secret-key-exists
about: The Secret has the key.
objects: [{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: $name}, stringData: {token: something}}]
subscription: {config: {env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: cloud, key: token}}}]}}
---
name: made-by-an-init-container
about: An init container may create ConfigMaps, and the main one reads one. That fixture does not run here.
only: integration
bundles:
- initContainers: [{}]
  pod: {containers: [{name: operator, envFrom: [{configMapRef: {name: generated}}]}]}
  csv: {spec: {install: {spec: {permissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}]}}}}

# caBundle is left out, not empty, so that applying this again keeps the injected one.
# Without the annotation AKS takes over the namespaceSelector, and the next server-side apply conflicts.
# The match conditions do without CEL's optional syntax, which Kubernetes 1.28 refuses.
# No timeout is over 10 s: OpenShift fails a request whose admission takes 13 s, whatever the failure policy.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: subgate
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: annotate.subgate.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: subgate, namespace: subgate-system, path: /mutate}
    failurePolicy: Ignore
    # A node probe is a pod.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [subscriptions]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [olm.operatorframework.io]
        apiVersions: [v1]
        resources: [clusterextensions]
        operations: [CREATE, UPDATE]
        scope: Cluster
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: spec-or-subgate-annotations-change
        expression: >-
          request.operation != 'UPDATE' ||
          has(object.spec) != has(oldObject.spec) || has(object.spec) && object.spec != oldObject.spec ||
          [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(pair,
          has(pair[0].annotations) && pair[0].annotations.exists(key, (key.startsWith('subgate.io/') || key == 'olm.operatorframework.io/watch-namespace') &&
          !(has(pair[1].annotations) && key in pair[1].annotations && pair[1].annotations[key] == pair[0].annotations[key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: subgate
  annotations: {admissions.enforcer/disabled: "true"}
webhooks:
  - name: validate.subgate.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: subgate, namespace: subgate-system, path: /validate}
    failurePolicy: Ignore
    # A node probe is a pod.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [subscriptions]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [olm.operatorframework.io]
        apiVersions: [v1]
        resources: [clusterextensions]
        operations: [CREATE, UPDATE]
        scope: Cluster
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: spec-or-subgate-annotations-change
        expression: >-
          request.operation != 'UPDATE' ||
          has(object.spec) != has(oldObject.spec) || has(object.spec) && object.spec != oldObject.spec ||
          [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(pair,
          has(pair[0].annotations) && pair[0].annotations.exists(key, (key.startsWith('subgate.io/') || key == 'olm.operatorframework.io/watch-namespace') &&
          !(has(pair[1].annotations) && key in pair[1].annotations && pair[1].annotations[key] == pair[0].annotations[key])))
  # The other kinds, and deletes. This webhook always fails open.
  - name: objects.subgate.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: subgate, namespace: subgate-system, path: /validate}
    failurePolicy: Ignore
    # A node probe is a pod.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [installplans]
        operations: [UPDATE]
        scope: Namespaced
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [subscriptions]
        operations: [DELETE]
        scope: Namespaced
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [catalogsources]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1]
        resources: [operatorgroups]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: [olm.operatorframework.io]
        apiVersions: [v1]
        resources: [clusterextensions]
        operations: [DELETE]
        scope: Cluster
      - apiGroups: [olm.operatorframework.io]
        apiVersions: [v1]
        resources: [clustercatalogs]
        operations: [CREATE, UPDATE, DELETE]
        scope: Cluster
      - apiGroups: [subgate.io]
        apiVersions: [v1alpha1]
        resources: [gatepolicies]
        operations: [CREATE, UPDATE]
        scope: Cluster
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: spec-or-olm-settings-change
        expression: >-
          request.operation != 'UPDATE' ||
          request.kind.kind == 'ClusterCatalog' &&
          (has(object.metadata.labels) != has(oldObject.metadata.labels) || has(object.metadata.labels) && object.metadata.labels != oldObject.metadata.labels) ||
          has(object.spec) != has(oldObject.spec) || has(object.spec) && object.spec != oldObject.spec ||
          [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(pair,
          has(pair[0].annotations) && pair[0].annotations.exists(key, key.contains('operatorframework.io/') &&
          !(has(pair[1].annotations) && key in pair[1].annotations && pair[1].annotations[key] == pair[0].annotations[key])))
  # A new InstallPlan goes to exactly one of the next two webhooks. Their timeout is short, since OLM creates all plans under one lock.
  # This one takes the plans with no held upgrade in them, and fails open.
  - name: plans.subgate.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: subgate, namespace: subgate-system, path: /validate}
    failurePolicy: Ignore
    # A node probe is a pod.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 6
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [installplans]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: approved
        expression: has(object.spec) && object.spec.approved
      - name: not-held
        expression: >-
          has(object.spec) &&
          !(size(object.spec.clusterServiceVersionNames) <= 2 ? object.spec.clusterServiceVersionNames : ['*']).map(csv,
          authorizer.serviceAccount('subgate-system', 'subgate-holds').group('subgate.io').resource('heldupgrades')
          .namespace('subgate-system').name(request.namespace + '/' + csv).check('hold'))
          .exists(decision, decision.allowed() && decision.reason().contains('Role "subgate-holds"'))
  # This one fails closed, so that a hold outlasts the gate. The Role in holds.yaml lists the held upgrades.
  # An expression may ask the authorizer only twice, so a plan for more CSVs counts as held if anything in its namespace is.
  # The reason tells that Role from a binding that allows everyone everything.
  - name: held-upgrades.subgate.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: subgate, namespace: subgate-system, path: /validate}
    failurePolicy: Fail
    # A node probe is a pod.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 6
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [installplans]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: approved
        expression: has(object.spec) && object.spec.approved
      - name: held
        expression: >-
          has(object.spec) &&
          (size(object.spec.clusterServiceVersionNames) <= 2 ? object.spec.clusterServiceVersionNames : ['*']).map(csv,
          authorizer.serviceAccount('subgate-system', 'subgate-holds').group('subgate.io').resource('heldupgrades')
          .namespace('subgate-system').name(request.namespace + '/' + csv).check('hold'))
          .exists(decision, decision.allowed() && decision.reason().contains('Role "subgate-holds"'))

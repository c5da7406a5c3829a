# caBundle is left out, not empty, so that applying this again keeps the injected one.
# Without the annotation AKS takes over the namespaceSelector, and the next server-side apply conflicts.
# The match conditions do without CEL's optional syntax, which Kubernetes 1.28 refuses.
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
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: spec-or-subgate-annotations-change
        expression: >-
          request.operation != 'UPDATE' ||
          has(object.spec) != has(oldObject.spec) || has(object.spec) && object.spec != oldObject.spec ||
          [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(pair,
          has(pair[0].annotations) && pair[0].annotations.exists(key, key.startsWith('subgate.io/') &&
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
    timeoutSeconds: 15
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [subscriptions]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [subgate-system]}
    matchConditions:
      - name: spec-or-subgate-annotations-change
        expression: >-
          request.operation != 'UPDATE' ||
          has(object.spec) != has(oldObject.spec) || has(object.spec) && object.spec != oldObject.spec ||
          [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(pair,
          has(pair[0].annotations) && pair[0].annotations.exists(key, key.startsWith('subgate.io/') &&
          !(has(pair[1].annotations) && key in pair[1].annotations && pair[1].annotations[key] == pair[0].annotations[key])))
  # The other kinds. This webhook always fails open.
  - name: objects.subgate.io
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: subgate, namespace: subgate-system, path: /validate}
    failurePolicy: Ignore
    # Holding an upgrade stores its proof.
    sideEffects: NoneOnDryRun
    timeoutSeconds: 15
    rules:
      - apiGroups: [operators.coreos.com]
        apiVersions: [v1alpha1]
        resources: [installplans]
        operations: [CREATE, UPDATE]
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
          has(object.spec) != has(oldObject.spec) || has(object.spec) && object.spec != oldObject.spec ||
          [[object.metadata, oldObject.metadata], [oldObject.metadata, object.metadata]].exists(pair,
          has(pair[0].annotations) && pair[0].annotations.exists(key, key.contains('operatorframework.io/') &&
          !(has(pair[1].annotations) && key in pair[1].annotations && pair[1].annotations[key] == pair[0].annotations[key])))

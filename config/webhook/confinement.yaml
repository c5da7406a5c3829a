# RBAC cannot limit a write to some fields. These policies do, for the gate's account and no other.
# They need Kubernetes 1.30; components/no-admission-policies leaves them out.
#
# A comparison names the fields that may differ, so that it also covers those of a later API.
# It goes over both orders of the new and the old value, to see what is added as well as what is removed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: subgate-annotations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [operators.coreos.com]
        apiVersions: ["*"]
        resources: [installplans, subscriptions]
        operations: [UPDATE]
      - apiGroups: [olm.operatorframework.io]
        apiVersions: ["*"]
        resources: [clusterextensions]
        operations: [UPDATE]
  matchConditions:
    - name: is-the-gate
      expression: request.userInfo.username == 'system:serviceaccount:subgate-system:subgate'
  variables:
    - name: pairs
      expression: "[[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
    - name: own
      expression: "['subgate.io/verdict', 'subgate.io/findings', 'subgate.io/message', 'subgate.io/bundle', 'subgate.io/held', 'subgate.io/down']"
  validations:
    - message: subgate may change nothing but annotations
      reason: Forbidden
      expression: |-
        variables.pairs.all(p,
          p[0].all(field, field == 'metadata' || (field in p[1] && p[0][field] == p[1][field])) &&
          p[0].metadata.all(field, field in ['annotations', 'generation', 'managedFields'] ||
            (field in p[1].metadata && p[0].metadata[field] == p[1].metadata[field])))
    - message: subgate may change no annotation but subgate.io/verdict, findings, message, bundle, held and down
      reason: Forbidden
      expression: |-
        variables.pairs.all(p, !has(p[0].metadata.annotations) ||
          p[0].metadata.annotations.all(key, key in variables.own ||
            (has(p[1].metadata.annotations) && key in p[1].metadata.annotations &&
              p[0].metadata.annotations[key] == p[1].metadata.annotations[key])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: subgate-annotations
spec:
  policyName: subgate-annotations
  validationActions: [Deny]
---
# Whoever can change a mutating webhook's rules or address can read and rewrite any object.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: subgate-ca-bundle
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: ["*"]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
  matchConditions:
    - name: is-the-gate
      expression: request.userInfo.username == 'system:serviceaccount:subgate-system:subgate'
  variables:
    - name: pairs
      expression: "[[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
  validations:
    - message: subgate may not change the metadata of a webhook configuration
      reason: Forbidden
      expression: |-
        variables.pairs.all(p, p[0].metadata.all(field, field in ['generation', 'managedFields'] ||
          (field in p[1].metadata && p[0].metadata[field] == p[1].metadata[field])))
    - message: subgate may not add, remove or reorder webhooks
      reason: Forbidden
      expression: dyn(object).?webhooks.orValue([]).map(hook, hook.name) == dyn(oldObject).?webhooks.orValue([]).map(hook, hook.name)
    - message: subgate may change nothing in a webhook but its caBundle
      reason: Forbidden
      expression: |-
        variables.pairs.all(p, p[0].?webhooks.orValue([]).all(a, p[1].?webhooks.orValue([]).all(b, a.name != b.name || (
          a.all(field, field == 'clientConfig' || (field in b && a[field] == b[field])) &&
          a.clientConfig.all(field, field == 'caBundle' || (field in b.clientConfig && a.clientConfig[field] == b.clientConfig[field]))))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: subgate-ca-bundle
spec:
  policyName: subgate-ca-bundle
  validationActions: [Deny]
---
# RBAC cannot limit create by name, and Kubernetes fills a Secret of the right type with a token that never expires.
# This policy and the next name the one namespace where RBAC lets the gate create, so that they are no part of anyone else's requests.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: subgate-ca-secret
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "subgate-system"}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: is-the-gate
      expression: request.userInfo.username == 'system:serviceaccount:subgate-system:subgate'
  validations:
    - message: subgate may write no Secret but its CA
      reason: Forbidden
      expression: object.metadata.name == 'subgate-ca' && object.type in ['Opaque', 'kubernetes.io/tls']
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: subgate-ca-secret
spec:
  policyName: subgate-ca-secret
  validationActions: [Deny]
---
# A probe is pulled and never starts, because it takes its variables from a ConfigMap that does not exist.
# What admission adds to a pod stays free: user IDs, pull secrets, tolerations, resources, a default priority, variables and CA bundles.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: subgate-probe-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "subgate-probe"}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
  matchConditions:
    - name: is-the-gate
      expression: request.userInfo.username == 'system:serviceaccount:subgate-system:subgate'
  validations:
    - message: subgate may create only a pod with one container, which cannot start
      reason: Forbidden
      expression: |-
        size(object.spec.containers) == 1 && !has(object.spec.initContainers) &&
        object.spec.containers.all(c,
          has(c.command) && size(c.command) == 1 && c.command[0].startsWith('/absent-') &&
          has(c.envFrom) && c.envFrom.exists(source, has(source.configMapRef) &&
            source.configMapRef.name.startsWith('absent-') && !source.configMapRef.?optional.orValue(false)))
    - message: subgate may create only a pod that is labelled as a probe and ends by itself
      reason: Forbidden
      expression: |-
        object.metadata.?labels[?'app.kubernetes.io/name'].orValue('') == 'subgate-probe' &&
        object.spec.restartPolicy == 'Never' && has(object.spec.activeDeadlineSeconds)
    - message: subgate may give a pod no account, token, Secret volume or storage
      reason: Forbidden
      expression: |-
        object.spec.?serviceAccountName.orValue('default') == 'default' &&
        !object.spec.?automountServiceAccountToken.orValue(true) &&
        (!has(object.spec.volumes) || object.spec.volumes.all(v, has(v.configMap) || has(v.emptyDir) || has(v.downwardAPI)))
    - message: subgate may give a pod no access to its node
      reason: Forbidden
      expression: |-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false) &&
        object.spec.containers.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true))
    - message: subgate may give a pod no system priority, and no rule that keeps other pods away
      reason: Forbidden
      expression: |-
        !object.spec.?priorityClassName.orValue('').startsWith('system-') &&
        !object.spec.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.hasValue()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: subgate-probe-pods
spec:
  policyName: subgate-probe-pods
  validationActions: [Deny]

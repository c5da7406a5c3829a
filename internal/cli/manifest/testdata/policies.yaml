apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: operators
  namespace: policies
spec:
  remediationAction: enforce
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata: {name: etcd}
        spec:
          remediationAction: inform
          namespaceSelector: {include: [payments]}
          object-templates:
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: etcd}
                spec:
                  name: etcd
                  channel: stable
                  source: community
                  sourceNamespace: olm
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: only-watched}
                status: {state: AtLatestKnown}
            - complianceType: mustnothave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: old-etcd}
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: by-hub}
                spec:
                  name: vault
                  channel: '{{hub fromConfigMap "" "channels" "vault" hub}}'
                  source: community
                  sourceNamespace: olm
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1beta1
        kind: OperatorPolicy
        metadata: {name: quay}
        spec:
          complianceType: musthave
          upgradeApproval: Automatic
          subscription:
            name: quay-operator
            namespace: quay
            channel: stable-3.11
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata: {name: raw}
        spec:
          object-templates-raw: |
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: raw, namespace: logs}
                spec: {name: loki, source: community, sourceNamespace: olm}

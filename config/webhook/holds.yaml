# The list of held upgrades, in the one form that a webhook's match condition can read with no gate running.
# It grants nothing real: the resource is made up, and the account does not exist.
# The gate writes the rules. They are left out here, so that applying this again keeps them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate-holds
  namespace: subgate-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate-holds
  namespace: subgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate-holds}
subjects:
  - {kind: ServiceAccount, name: subgate-holds, namespace: subgate-system}

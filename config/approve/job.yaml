# Approves a Manual Subscription's InstallPlans up to its startingCSV. Put this file beside the Subscription, and set the names that are marked.
# It needs config/argocd/rbac.yaml on the cluster.
apiVersion: batch/v1
kind: Job
metadata:
  name: approve-etcd # one for each Subscription
  namespace: subgate-check
  annotations:
    # Argo CD runs it in each sync, in the Subscription's own wave. A later wave would wait for an install that waits for this Job.
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    # Kubernetes fills in the selector and never lets it change, so Flux makes the Job anew at every reconciliation.
    kustomize.toolkit.fluxcd.io/force: enabled
spec:
  selector: {matchLabels: {job-name: approve-etcd}} # the Job's name
  backoffLimit: 1
  template:
    spec:
      serviceAccountName: subgate-check
      restartPolicy: Never
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: approve
          image: registry.example.com/subgate:v0.1.0 # the gate's image
          command: [/usr/local/bin/kubectl-subgate]
          args: [approve, etcd, --namespace=payments, --timeout=10m] # the Subscription and its namespace
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: subgate-approve
  namespace: payments # the Subscription's
rules:
  - {apiGroups: [operators.coreos.com], resources: [installplans], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: subgate-approve
  namespace: payments # the Subscription's
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: subgate-approve}
subjects:
  - {kind: ServiceAccount, name: subgate-check, namespace: subgate-check}

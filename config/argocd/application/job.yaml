# Put this file among an Application's manifests, or its chart's templates, and set what is marked.
# It needs config/argocd/rbac.yaml on the cluster.
apiVersion: batch/v1
kind: Job
metadata:
  name: subgate-check # one for each Application
  namespace: subgate-check
  annotations:
    argocd.argoproj.io/hook: PreSync
    # The last run stays, so that its log can be read in Argo CD.
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 600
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
        - name: check
          image: registry.example.com/subgate:v0.1.0 # the gate's image
          command: [/usr/local/bin/kubectl-subgate]
          args: [check, --require-subscriptions, --sync=application/argocd/operators] # the Application's namespace and name
          # For a private repository: SUBGATE_GIT_USERNAME and SUBGATE_GIT_PASSWORD.
          envFrom: [{secretRef: {name: subgate-check-git, optional: true}}]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # The commit is unpacked here, and so is a catalog that is not on the cluster yet.
        - name: tmp
          emptyDir: {}

apiVersion: batch/v1
kind: Job
metadata:
  name: subgate-check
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
          image: subgate
          command: [/usr/local/bin/kubectl-subgate]
          args:
            - check
            - --filename=/manifests
            # The Application's destination.namespace, for objects that name none.
            - --namespace=etcd
            - --prune-selector=app.kubernetes.io/part-of=my-operators
            - --require-subscriptions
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
            - {name: manifests, mountPath: /manifests, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: manifests
          configMap: {name: subgate-check}
        # A catalog that is not on the cluster yet is unpacked here.
        - name: tmp
          emptyDir: {}

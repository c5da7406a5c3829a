apiVersion: apps/v1
kind: Deployment
metadata:
  name: subgate
  namespace: subgate-system
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: subgate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: subgate
    spec:
      serviceAccountName: subgate
      nodeSelector:
        kubernetes.io/os: linux
      # Covers the shutdown delay and then the longest request.
      terminationGracePeriodSeconds: 40
      # No runAsUser: the image names a user, and OpenShift picks its own.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: subgate
      containers:
        - name: subgate
          image: subgate
          imagePullPolicy: IfNotPresent
          args:
            - --namespace=$(POD_NAMESPACE)
            - --probe-namespace=subgate-probe
            - --probe-when=before-denial
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # Most of the heap is indexes and watched objects, which Go's default would let garbage double.
            - {name: GOGC, value: "50"}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: subgate
  namespace: subgate-system
spec:
  maxUnavailable: 1
  # A broken gate must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: subgate

{{- $mounted := ne (include "subgate.certificates" .) "self-managed" -}}
apiVersion: apps/v1
kind: Deployment
{{ include "subgate.metadata" (list "subgate" .Release.Namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "subgate.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "subgate.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: subgate
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      terminationGracePeriodSeconds: 40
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
              {{- include "subgate.labels" . | nindent 14 }}
      containers:
        - name: subgate
          image: {{ required "set image to one built from subgate's Dockerfile, such as --set image=registry.example.com/subgate:v0.1.0" .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - --namespace=$(POD_NAMESPACE)
            {{- if not .Values.openshift }}
            - --probe-namespace=subgate-probe
            - --probe-when=before-denial
            {{- end }}
            {{- if $mounted }}
            - --cert-dir=/etc/subgate/tls
            {{- end }}
            {{- if .Values.openshift }}
            - --catalog-namespace=openshift-marketplace
            {{- end }}
            {{- if .Values.nodeProbe }}
            - --probe-namespace=subgate-probe
            - --probe-when=always
            {{- end }}
            {{- with .Values.catalogNamespace }}
            - --catalog-namespace={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            {{- if not (contains `"name":"GOGC"` (toJson .Values.extraEnv)) }}
            - {name: GOGC, value: "50"}
            {{- end }}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: "1"}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if $mounted }}
          volumeMounts:
            - {name: tls, mountPath: /etc/subgate/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: subgate-tls}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "subgate.metadata" (list "subgate" .Release.Namespace) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "subgate.labels" . | nindent 6 }}

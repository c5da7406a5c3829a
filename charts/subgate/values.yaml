# -- The image built from the Dockerfile. Required: none is published.
image: ""
imagePullPolicy: IfNotPresent
# -- For example [{name: my-registry}].
imagePullSecrets: []

# -- Reads OpenShift's mirror rules, image settings, proxy and global pull secret,
# and changes the defaults of catalogNamespace and certificates.
openshift: false

# -- OLM's global catalog namespace. When empty the gate discovers it, and may
# read pull secrets in olm (on OpenShift, openshift-marketplace).
catalogNamespace: ""

# -- self-managed, cert-manager or service-ca.
# Empty means self-managed (on OpenShift, service-ca).
certificates: ""

# -- Refuse to create or change Subscriptions while the gate is down.
failClosed: false

# -- Grant get on every Secret, so that the pull secrets of any namespace can be used.
pullSecrets: false

# -- Grant read access to the custom resources of OLM's operators, to validate them against an upgrade's schema.
customResources: true

# -- Have a node pull an image that the gate could not, in every mode. When false, a node
# is asked only before a denial or a hold, and on OpenShift never.
nodeProbe: false

# -- A ServiceMonitor and alert rules. Needs the Prometheus Operator's CRDs.
monitoring:
  enabled: false
  # -- Labels by which your Prometheus selects both.
  labels: {}

networkPolicy: true

replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
# -- More flags for the server, such as --zap-log-level=debug.
extraArgs: []
# -- More variables for the server, as in a pod.
extraEnv: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
priorityClassName: ""
podAnnotations: {}

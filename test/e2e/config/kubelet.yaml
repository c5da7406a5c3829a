apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /run/volume-plugins
clusterDomain: cluster.local
clusterDNS: ["@NODE_IP@"]
resolvConf: ""

# Only the cluster's own network namespace can reach the kubelet.
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}

# The machine is not the kubelet's to manage.
cgroupsPerQOS: false
enforceNodeAllocatable: []
# Without cgroups for pods, the kubelet of 1.34 crashes in its code for resizing one.
featureGates: {InPlacePodVerticalScaling: false}
failSwapOn: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
# An older kubelet stops following a log that it rotates.
containerLogMaxSize: 1Gi

# Every scenario has pods, and they start together.
maxPods: 500
kubeAPIQPS: 200
kubeAPIBurst: 400
registryPullQPS: 0
serializeImagePulls: false
# The default lists only the 50 largest, and the fixtures are small.
nodeStatusMaxImages: -1

# A template for krew-release-bot, which fills in each release's addresses and checksums.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: subgate
spec:
  version: {{ .TagName }}
  homepage: https://github.com/subgate/subgate
  shortDescription: Find out whether an OLM install will finish
  description: |
    Checks Operator Lifecycle Manager Subscriptions before they are applied,
    explains installs that are stuck, and lists the images that an install
    will pull. It writes nothing to the cluster.
  platforms:
  - selector:
      matchLabels:
        os: linux
        arch: amd64
    {{ addURIAndSha "https://github.com/subgate/subgate/releases/download/{{ .TagName }}/kubectl-subgate_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
    bin: kubectl-subgate
  - selector:
      matchLabels:
        os: linux
        arch: arm64
    {{ addURIAndSha "https://github.com/subgate/subgate/releases/download/{{ .TagName }}/kubectl-subgate_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
    bin: kubectl-subgate
  - selector:
      matchLabels:
        os: darwin
        arch: amd64
    {{ addURIAndSha "https://github.com/subgate/subgate/releases/download/{{ .TagName }}/kubectl-subgate_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
    bin: kubectl-subgate
  - selector:
      matchLabels:
        os: darwin
        arch: arm64
    {{ addURIAndSha "https://github.com/subgate/subgate/releases/download/{{ .TagName }}/kubectl-subgate_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
    bin: kubectl-subgate
  - selector:
      matchLabels:
        os: windows
        arch: amd64
    {{ addURIAndSha "https://github.com/subgate/subgate/releases/download/{{ .TagName }}/kubectl-subgate_{{ .TagName }}_windows_amd64.tar.gz" .TagName }}
    bin: kubectl-subgate.exe

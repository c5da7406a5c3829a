# The first release of an operator that does nothing.
apiVersion: v1
kind: ConfigMap
metadata: {name: walk, namespace: walk}
data:
  packages: |
    - {packageName: hello, channels: [{name: stable, currentCSV: hello.v1.0.0}]}
  customResourceDefinitions: "[]"
  clusterServiceVersions: |
    - apiVersion: operators.coreos.com/v1alpha1
      kind: ClusterServiceVersion
      metadata: {name: hello.v1.0.0}
      spec:
        displayName: Hello
        version: 1.0.0
        installModes: [{type: OwnNamespace, supported: true}]
        install:
          strategy: deployment
          spec:
            deployments:
              - name: hello
                spec:
                  selector: {matchLabels: {app: hello}}
                  template:
                    metadata: {labels: {app: hello}}
                    spec: {containers: [{name: hello, image: "registry.k8s.io/pause:3.10"}]}

apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: hello, namespace: walk}
spec: {name: hello, channel: stable, source: walk, sourceNamespace: walk}

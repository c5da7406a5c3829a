apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: subgate
  namespace: subgate-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: subgate
  policyTypes: [Ingress, Egress]
  ingress:
    # No selector matches the API server and the kubelet on every cluster.
    - ports:
        - {port: 9443}
        - {port: 8081}
    - ports:
        - {port: 8080}
      from:
        - namespaceSelector: {}
  egress:
    # Catalogs and registries may be anywhere but on link-local and metadata addresses.
    - to:
        - namespaceSelector: {}
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [169.254.0.0/16]
        - ipBlock:
            cidr: ::/0
            except: ["fe80::/10", "fd00:ec2::254/128"]
    # Node-local DNS is link-local, and some network plugins match no ipBlock
    # against the nodes that run the API server.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        - {port: 443}
        - {port: 6443}
        - {port: 8443}

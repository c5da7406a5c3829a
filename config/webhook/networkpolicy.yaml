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
        # All of IPv4 but 169.254.0.0/16. OpenShift SDN ignores the blocks of a policy that uses except.
        - ipBlock: {cidr: 0.0.0.0/1}
        - ipBlock: {cidr: 128.0.0.0/3}
        - ipBlock: {cidr: 160.0.0.0/5}
        - ipBlock: {cidr: 168.0.0.0/8}
        - ipBlock: {cidr: 169.0.0.0/9}
        - ipBlock: {cidr: 169.128.0.0/10}
        - ipBlock: {cidr: 169.192.0.0/11}
        - ipBlock: {cidr: 169.224.0.0/12}
        - ipBlock: {cidr: 169.240.0.0/13}
        - ipBlock: {cidr: 169.248.0.0/14}
        - ipBlock: {cidr: 169.252.0.0/15}
        - ipBlock: {cidr: 169.255.0.0/16}
        - ipBlock: {cidr: 170.0.0.0/7}
        - ipBlock: {cidr: 172.0.0.0/6}
        - ipBlock: {cidr: 176.0.0.0/4}
        - ipBlock: {cidr: 192.0.0.0/2}
    # Node-local DNS is link-local, and some network plugins match no ipBlock
    # against the nodes that run the API server.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        - {port: 443}
        - {port: 6443}
        - {port: 8443}
---
# The same for IPv6, which OpenShift SDN does not carry.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: subgate-ipv6
  namespace: subgate-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: subgate
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: ::/0
            except: ["fe80::/10", "fd00:ec2::254/128"]

# A long-lived CA signs the serving certificate. A self-signed one would change
# the caBundle at each renewal, a minute before the kubelet gives it to the pods.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: subgate-self-signed
  namespace: subgate-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: subgate-root
  namespace: subgate-system
spec:
  isCA: true
  commonName: subgate-root
  secretName: subgate-root
  duration: 43800h0m0s
  # Keeping the key keeps leaves valid across the CA's own renewal.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: subgate-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: subgate
  namespace: subgate-system
spec:
  ca: {secretName: subgate-root}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: subgate-tls
  namespace: subgate-system
spec:
  dnsNames: [subgate.subgate-system.svc]
  secretName: subgate-tls
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {kind: Issuer, name: subgate}

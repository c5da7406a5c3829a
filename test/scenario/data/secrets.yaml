# By default the gate reads Secrets only in its own and the global catalog namespace.
# These scenarios expect it to have the cluster-wide pull-secrets component too.
name: private-image-no-secret
about: The operator image is private, and there is no secret.
bundles: [{operator: {registry: private}}]
gate: {findings: [ImageUnauthorized=Unverified], mentions: [$name/operator]}
olm: {stalls: [$name/operator, 401 Unauthorized]}
---
name: private-image-catalog-secret
about: The catalog's secret opens both images, but OLM gives it only to the unpack Job.
secrets: [{name: pull}]
catalog: {secrets: [pull]}
bundles: [{image: {registry: private}, operator: {registry: private}}]
gate: {findings: [ImageUnauthorized=Unverified], mentions: [$name/operator], omits: [$name/bundle]}
olm: {stalls: [$name/operator, 401 Unauthorized]}
---
name: private-bundle-no-secret
about: The bundle image is private. The namespace has a secret for it, which the catalog does not name.
secrets: [{name: pull}]
bundles: [{image: {registry: private}, pullSecrets: [pull]}]
gate: {findings: [ImageUnauthorized=Unverified], mentions: [$name/bundle]}
olm: {stalls: [BundleUnpacking, 401 Unauthorized]}
---
name: private-image-pod-secrets
about: The pod names three secrets. One is absent, one has the wrong password, and the last works.
secrets: [{name: expired, password: wrong}, {name: pull}]
bundles: [{operator: {registry: private}, pullSecrets: [absent, expired, pull]}]
---
name: private-image-wrong-password
about: The pod's only secret has the wrong password.
secrets: [{name: expired, password: wrong}]
bundles: [{operator: {registry: private}, pullSecrets: [expired]}]
gate: {findings: [ImageUnauthorized=Unverified], mentions: [$name/operator]}
olm: {stalls: [$name/operator, 401 Unauthorized]}
---
name: private-image-missing
about: The secret works, which proves that the image is missing.
secrets: [{name: pull}]
bundles: [{operator: {registry: private, missing: true}, pullSecrets: [pull]}]
gate: {findings: [ImageNotFound=Broken], mentions: [$name/operator]}
olm: {stalls: ["$name/operator:v1.0.0: not found"]}
---
name: private-image-shipped-account
about: The bundle ships the operator's service account, which names the secret.
secrets: [{name: pull}]
bundles:
- operator: {registry: private}
  manifests: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: $name}, imagePullSecrets: [{name: pull}]}]
---
name: private-image-account-erased
about: The operator's service account exists and names the secret, but OLM's plan overwrites it.
secrets: [{name: pull}]
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: $name, namespace: $name}, imagePullSecrets: [{name: pull}]}]
bundles: [{operator: {registry: private}}]
gate: {findings: [ImageUnauthorized=Unverified], mentions: [$name/operator]}
olm: {stalls: [$name/operator, 401 Unauthorized]}
---
name: private-image-default-account
about: The pod runs as the default service account, which names the secret and which OLM leaves alone.
secrets: [{name: pull}]
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: $name}, imagePullSecrets: [{name: pull}]}]
bundles: [{operator: {registry: private}, serviceAccount: default}]
---
name: bundle-secret-on-default-account
about: The bundle image is private, and only the default service account of the catalog's namespace has the secret.
bundles: [{image: {registry: private}}]
catalog: {}
secrets: [{name: login}]
objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: $name}, imagePullSecrets: [{name: login}]}]
gate: {findings: [ImageUnauthorized=Unverified], mentions: [spec.secrets]}
olm: {stalls: [401 Unauthorized]}
older: [{than: v0.39.0, because: The unpack Job runs as that account., gate: {}, olm: {}}]

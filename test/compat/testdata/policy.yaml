mode: enforce
minimumMode: audit
actions: {ImageNotFound: Deny, Deprecated: Ignore}
forbidBypass: false
exemptions: {namespaces: ["openshift-*"], users: [deployer], packages: ["legacy-*"]}
users: {gitOps: [flux], restore: [velero], olm: [olm]}
budgets: {check: 25s, catalogWait: 1s, catalogGracePeriod: 5m}
images:
  requireOperands: true
  nodesHoldNoCredentials: true
  mirrors: [{source: "*.example.test", mirrors: ["mirror.test:5000/all"], digestOnly: true, neverContactSource: true}]
  insecureRegistries: ["plain.test:5000/team"]
  pullSecrets: [{namespace: subgate-system, name: nodes}]
network:
  allow: [127.0.0.0/8, 192.0.2.7, "::1", "[2001:db8::1]:5000", "Registry.test.", "registry.test:5000", "*.example.test"]
  deny: [10.0.0.0/8, 10.1.2.3/16, 192.0.2.8, "2001:db8::/32", "::ffff:192.0.2.9"]

version: 0.1
log: {level: error, accesslog: {disabled: true}}
http:
  addr: "@NODE_IP@:5000"
  tls: {certificate: "@STATE@/node.crt", key: "@STATE@/node.key"}
storage:
  filesystem: {rootdirectory: "@STATE@/public"}
  # Sparse indexes are made by deleting a child.
  delete: {enabled: true}

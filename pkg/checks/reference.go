package checks

// Code names a kind of finding. Codes are stable across releases, and docs/findings.md describes each.
type Code string

version: "2"

run:
  tests: true
  timeout: 40m

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: lax
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

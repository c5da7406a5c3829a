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
    - revive
    - unconvert
  settings:
    # Exceptions go here, not in nolint comments. The linter's cache is shared between checkouts, and it
    # looks for such a comment in the checkout that filled the cache, which may be gone.
    misspell:
      # Tests use it as bad input.
      ignore-rules: [subscripton]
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

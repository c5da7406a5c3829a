version: "2"

run:
  tests: true
  timeout: 40m

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - gocognit
    - misspell
    - revive
    - unconvert
  settings:
    gocognit:
      min-complexity: 25
    # Exceptions go here, not in nolint comments. The linter's cache is shared between checkouts, and it
    # looks for such a comment in the checkout that filled the cache, which may be gone.
    # Imports run one way; docs/architecture.md has the picture.
    depguard:
      rules:
        facts:
          files: ["**/internal/facts/**", "**/internal/codes/**", "**/internal/workload/**", "**/internal/rights/**", "**/internal/text/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/pkg, desc: facts know nothing of findings}
        checks:
          files: ["**/pkg/checks/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/pkg/policy, desc: checks pick no action}
        no-io:
          files: ["**/internal/facts/**", "**/internal/codes/**", "**/internal/workload/**", "**/internal/rights/**", "**/internal/text/**", "**/pkg/checks/**", "**/pkg/policy/**", "!$test"]
          deny:
            - {pkg: os$, desc: no I/O here}
            - {pkg: net$, desc: no I/O here}
            - {pkg: sigs.k8s.io/controller-runtime, desc: no I/O here}
            - {pkg: k8s.io/client-go, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/cluster, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/olm, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/subjects, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/images, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/bundle, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/engine, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/pkg/admission, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/server, desc: no I/O here}
            - {pkg: github.com/subgate/subgate/internal/cli, desc: no I/O here}
        outside-systems:
          files: ["**/internal/cluster/**", "**/internal/olm/**", "**/internal/images/**", "**/internal/bundle/**", "**/internal/memo/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/internal/engine, desc: the engine calls these}
            - {pkg: github.com/subgate/subgate/pkg/admission, desc: the engine calls these}
            - {pkg: github.com/subgate/subgate/internal/server, desc: the engine calls these}
            - {pkg: github.com/subgate/subgate/internal/cli, desc: the engine calls these}
            - {pkg: github.com/subgate/subgate/pkg/policy, desc: the engine calls these}
        images:
          files: ["**/internal/images/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/pkg/checks, desc: images give facts and no findings}
        seam:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/internal/olmv0, desc: the engine knows no installer}
            - {pkg: github.com/subgate/subgate/internal/olmv1, desc: the engine knows no installer}
            - {pkg: github.com/subgate/subgate/internal/olm/resolver, desc: the engine knows no installer}
            - {pkg: github.com/subgate/subgate/internal/subjects, desc: the engine knows no installer}
        engine:
          files: ["**/internal/engine/**", "**/internal/olmv0/**", "**/internal/olmv1/**", "**/internal/subjects/**", "**/internal/gatepolicy/**", "**/internal/holds/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/pkg/admission, desc: these call the engine}
            - {pkg: github.com/subgate/subgate/internal/server, desc: these call the engine}
            - {pkg: github.com/subgate/subgate/internal/cli, desc: these call the engine}
        admission:
          files: ["**/pkg/admission/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/internal/server, desc: the server calls admission}
            - {pkg: github.com/subgate/subgate/internal/cli, desc: the server calls admission}
        server:
          files: ["**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/internal/cli, desc: the two commands share only the engine}
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/subgate/subgate/internal/server, desc: the two commands share only the engine}
            - {pkg: github.com/subgate/subgate/pkg/admission, desc: the two commands share only the engine}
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

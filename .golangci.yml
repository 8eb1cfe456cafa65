version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - forcetypeassert
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A failed assertion in a test is a failed test.
      - path: _test\.go
        linters: [forcetypeassert]
      # staticcheck has reported one deprecation in one run and not in the next.
      - linters: [nolintlint]
        text: is unused for linter "staticcheck"
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

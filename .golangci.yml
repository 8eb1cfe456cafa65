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
  settings:
    nolintlint:
      # Whether staticcheck sees a deprecation varies with the linter's cache.
      allow-unused: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A failed assertion in a test is a failed test.
      - path: _test\.go
        linters: [forcetypeassert]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [errorlint, gocritic, lll, misspell, nolintlint, unconvert]
  settings:
    lll:
      line-length: 140
      tab-width: 4
    staticcheck:
      # The linter's usual checks, less QF1008: trial.Metrics.Add says what is added, and trial.Add would not.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    misspell:
      ignore-rules: [mosquitto]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [lll]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [rpclab]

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

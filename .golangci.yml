version: "2"
run:
  build-tags: [e2e, gateways, faults, packaging, upgrade]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, unconvert, unparam]
  settings:
    depguard:
      rules:
        decision-path:
          files: ["**/internal/enforcer/**", "**/internal/wire/**", "**/clients/**", "!$test"]
          deny:
          - {pkg: k8s.io, desc: the decision path does not import Kubernetes}
          - {pkg: sigs.k8s.io, desc: the decision path does not import Kubernetes}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/headgate-dev/headgate]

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
        # Imports point one way, as docs/architecture.md shows. Each rule lists what a layer may use.
        wire:
          list-mode: lax
          files: ["**/internal/wire/**", "!$test"]
          deny: &upward
          - {pkg: github.com/headgate-dev/headgate, desc: imports point one way; see docs/architecture.md}
        enforcer-base:
          list-mode: lax
          files: ["**/internal/enforcer/{self,budget,share,graceful,match,identity,meter}/**", "!$test"]
          deny: *upward
          allow: [
            &wire github.com/headgate-dev/headgate/internal/wire,
            &self github.com/headgate-dev/headgate/internal/enforcer/self,
            &budget github.com/headgate-dev/headgate/internal/enforcer/budget]
        enforcer-store:
          list-mode: lax
          files: ["**/internal/enforcer/store/**", "!$test"]
          deny: *upward
          allow: [*wire,
            &share github.com/headgate-dev/headgate/internal/enforcer/share,
            &store github.com/headgate-dev/headgate/internal/enforcer/store]
        enforcer-rules:
          list-mode: lax
          files: ["**/internal/enforcer/rules/**", "!$test"]
          deny: *upward
          allow: [*wire,
            &match github.com/headgate-dev/headgate/internal/enforcer/match,
            &identity github.com/headgate-dev/headgate/internal/enforcer/identity,
            &contract github.com/headgate-dev/headgate/internal/enforcer/store$]
        enforcer-report:
          list-mode: lax
          files: ["**/internal/enforcer/report/**", "!$test"]
          deny: *upward
          allow: [*wire, *contract,
            &rules github.com/headgate-dev/headgate/internal/enforcer/rules,
            &report github.com/headgate-dev/headgate/internal/enforcer/report]
        enforcer-root:
          list-mode: lax
          files: ["**/internal/enforcer/*.go", "!$test"]
          deny: *upward
          allow: [*wire, *share, *store, *rules, *report]
        enforcer-answers:
          list-mode: lax
          files: ["**/internal/enforcer/{outcome,reply}/**", "!$test"]
          deny: *upward
          allow: [*wire, *contract, *rules,
            &meter github.com/headgate-dev/headgate/internal/enforcer/meter,
            &enforcer github.com/headgate-dev/headgate/internal/enforcer$]
        enforcer-doors:
          files: ["**/internal/enforcer/{door,admin}/**", "!$test"]
          deny:
          - {pkg: github.com/headgate-dev/headgate/internal/enforcer/server, desc: the server wires the doors}
          - {pkg: github.com/headgate-dev/headgate/internal/enforcer/store/, desc: a door reaches the store through the engine}
          - {pkg: github.com/headgate-dev/headgate/internal/source, desc: a door does not read configuration}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/headgate-dev/headgate]

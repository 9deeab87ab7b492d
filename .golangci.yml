version: "2"
run:
  build-tags: [e2e, envoygateway, gateways, browser, faults, packaging, upgrade, sdks, exports]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, unconvert, unparam]
  settings:
    depguard:
      rules:
        decision-path:
          files: ["**/internal/enforcer/**", "**/internal/sidecar/**", "**/cmd/sidecar/**", "**/internal/wire/**", "**/clients/**", "!$test"]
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
          files: ["**/internal/enforcer/{self,budget,share,graceful,identity,plain,coding,usageevent}/**", "!$test"]
          deny: *upward
          allow: [
            &wire github.com/headgate-dev/headgate/internal/wire,
            &self github.com/headgate-dev/headgate/internal/enforcer/self,
            &budget github.com/headgate-dev/headgate/internal/enforcer/budget]
        enforcer-bodies:
          list-mode: lax
          files: ["**/internal/enforcer/{body,meter}/**", "!$test"]
          deny: *upward
          allow: [*wire,
            &coding github.com/headgate-dev/headgate/internal/enforcer/coding]
        enforcer-content:
          list-mode: lax
          files: ["**/internal/enforcer/{expr,llm}/**", "!$test"]
          deny: *upward
          allow: [*wire,
            &body github.com/headgate-dev/headgate/internal/enforcer/body]
        enforcer-match:
          list-mode: lax
          files: ["**/internal/enforcer/match/**", "!$test"]
          deny: *upward
          allow: [*wire, *body,
            &expr github.com/headgate-dev/headgate/internal/enforcer/expr,
            &llm github.com/headgate-dev/headgate/internal/enforcer/llm]
        enforcer-forward:
          list-mode: lax
          files: ["**/internal/enforcer/forward/**", "!$test"]
          deny: *upward
          allow: [*wire, *self, *budget,
            &graceful github.com/headgate-dev/headgate/internal/enforcer/graceful,
            github.com/headgate-dev/headgate/internal/enforcer/usageevent,
            &plain github.com/headgate-dev/headgate/internal/enforcer/plain]
        sidecar:
          list-mode: lax
          files: ["**/internal/sidecar/**", "**/cmd/sidecar/**", "!$test"]
          deny: *upward
          allow: [*wire, *self, *budget, *graceful,
            github.com/headgate-dev/headgate/internal/enforcer/forward,
            github.com/headgate-dev/headgate/internal/sidecar,
            github.com/headgate-dev/headgate/internal/version]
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
          allow: [*wire, *body, *expr, *llm,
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
        enforcer-notify:
          list-mode: lax
          files: ["**/internal/enforcer/notify/**", "!$test"]
          deny: *upward
          allow: [*wire, *self, *contract]
        enforcer-root:
          list-mode: lax
          files: ["**/internal/enforcer/*.go", "!$test"]
          deny: *upward
          allow: [*wire, *plain, *share, *llm, *match, *store, *rules, *report,
            github.com/headgate-dev/headgate/internal/enforcer/notify]
        enforcer-answers:
          list-mode: lax
          files: ["**/internal/enforcer/{outcome,reply}/**", "!$test"]
          deny: *upward
          allow: [*wire, *plain, *coding, *body, *expr, *llm, *contract, *rules,
            &meter github.com/headgate-dev/headgate/internal/enforcer/meter,
            &enforcer github.com/headgate-dev/headgate/internal/enforcer$]
        enforcer-doors:
          files: ["**/internal/enforcer/{door,admin}/**", "!$test"]
          deny:
          - {pkg: github.com/headgate-dev/headgate/internal/enforcer/server, desc: the server wires the doors}
          - {pkg: github.com/headgate-dev/headgate/internal/enforcer/store/, desc: a door reaches the store through the engine}
          - {pkg: github.com/headgate-dev/headgate/internal/source, desc: a door does not read configuration}
        roster:
          list-mode: lax
          files: ["**/internal/roster/**", "!$test"]
          deny: *upward
          allow: [*wire]
        compile:
          list-mode: lax
          files: ["**/internal/{names,compile,lint,schema,topology}/**", "!$test"]
          deny: *upward
          allow: [*wire, *expr, *llm, *match,
            &roster github.com/headgate-dev/headgate/internal/roster,
            &api github.com/headgate-dev/headgate/api,
            &crd github.com/headgate-dev/headgate/config/crd]
        resolve:
          list-mode: lax
          files: ["**/internal/resolve/**", "!$test"]
          deny: *upward
          allow: [*wire, *api, *roster,
            &names github.com/headgate-dev/headgate/internal/names,
            &topology github.com/headgate-dev/headgate/internal/topology,
            &lint github.com/headgate-dev/headgate/internal/lint,
            &compile github.com/headgate-dev/headgate/internal/compile]
        source:
          list-mode: lax
          files: ["**/internal/source/**", "!$test"]
          deny: *upward
          allow: [*wire, *api, *compile,
            &resolve github.com/headgate-dev/headgate/internal/resolve]
        controller-base:
          list-mode: lax
          files: ["**/internal/controller/{watched,kube,routes,resources,apply,inject}/**", "!$test"]
          deny: *upward
          allow: [*wire, *api, *names, *resolve]
        controller-inputs:
          list-mode: lax
          files: ["**/internal/controller/{optional,admission,observe,webhook}/**", "!$test"]
          deny: *upward
          allow: [*wire, *api, *names, *roster, *compile, *topology, *resolve,
            &apply github.com/headgate-dev/headgate/internal/controller/apply,
            &inject github.com/headgate-dev/headgate/internal/controller/inject,
            &optional github.com/headgate-dev/headgate/internal/controller/optional,
            &kube github.com/headgate-dev/headgate/internal/controller/kube,
            &watched github.com/headgate-dev/headgate/internal/controller/watched]
        controller-status:
          list-mode: lax
          files: ["**/internal/controller/{status,attach,coverage}/**", "!$test"]
          deny: *upward
          allow: [*wire, *api, *names, *compile, *lint, *topology, *resolve, *kube, *watched, *optional, *inject, *apply,
            &webhook github.com/headgate-dev/headgate/internal/controller/webhook,
            &gateway github.com/headgate-dev/headgate/internal/controller/attach/gateway,
            &routes github.com/headgate-dev/headgate/internal/controller/routes,
            &resources github.com/headgate-dev/headgate/internal/controller/resources,
            &attach github.com/headgate-dev/headgate/internal/controller/attach$,
            &admission github.com/headgate-dev/headgate/internal/controller/admission,
            &status github.com/headgate-dev/headgate/internal/controller/status,
            &observe github.com/headgate-dev/headgate/internal/controller/observe]
        controller-workload:
          list-mode: lax
          files: ["**/internal/controller/workload/**", "!$test"]
          deny: *upward
          allow: [*wire, *api, *names, *compile, *resolve, *kube, *watched, *routes, *resources, *apply,
            *admission, *observe, *status]
        manager:
          files: ["**/internal/controller/*.go", "!$test"]
          deny:
          - {pkg: github.com/headgate-dev/headgate/internal/enforcer, desc: the manager knows enforcers only through wire}
        cli-export:
          list-mode: lax
          files: ["**/internal/cli/export/**", "!$test"]
          deny: *upward
          allow: [*wire, *match,
            github.com/headgate-dev/headgate/internal/cli/export$]
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
          - {pkg: github.com/headgate-dev/headgate/internal/controller, desc: the plugin shares resolve with the manager and nothing else}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/headgate-dev/headgate]

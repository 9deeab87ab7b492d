IMG ?= headgate:dev
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
KIND_CLUSTER ?= headgate
CHECKS ?= 2000

# One set of flags for everything but the demo, so that the dependencies compile twice: with and without the race detector.
export CGO_ENABLED := 0
export GOFLAGS := -buildvcs=false -trimpath
export PATH := $(PATH):$(CURDIR)/.cache/bin

# make lint runs vet, which here would first analyse every dependency.
TEST := go test -vet=off
RACE := CGO_ENABLED=1 $(TEST) -race
LDFLAGS = -X github.com/headgate-dev/headgate/internal/version.Version=$(VERSION)
TOOL := go tool -modfile="$(CURDIR)/tools/go.mod"
SHORT_FLAG := $(if $(filter-out 0,$(SHORT)),-short)
KEEP_FLAG := $(if $(filter-out 0,$(KEEP)),--keep)
CLUSTER_TEST = E2E_IMAGE=$(IMG) $(if $(E2E_KUBECONFIG),,hack/kind with $(KIND_CLUSTER)-e2e $(IMG)) \
	$(TEST) -count 1 -v -timeout 30m $(SHORT_FLAG)
# Not default.pgo, with which every build and test of the enforcer would compile all its dependencies again.
PGO := cmd/enforcer/release.pgo
API_SERVER := etcd kube-apiserver kubectl
PROPERTY_PACKAGES = $(shell go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | awk '/pgregory.net\/rapid/ { print $$1 }')

.PHONY: $(shell sed -n 's/^\([a-z0-9-]*\):.*/\1/p' Makefile)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' Makefile

demo: ## See a policy limit traffic, without Docker or a cluster. KEEP=1 leaves it running
	@echo "Building Headgate. The first time takes a few minutes."
	@$(MAKE) --no-print-directory --jobs 2 demo-servers demo-programs
	@exec .cache/demo/demo $(KEEP_FLAG)

demo-servers:
	@hack/need $(API_SERVER) redis-server

demo-programs:
	@hack/build-demo "$(LDFLAGS)" $(if $(KEEP_FLAG),./cmd/kubectl-headgate)

build: ## Build the programs into bin/
	go build -ldflags "$(LDFLAGS)" -o bin/ ./cmd/...

generate: ## Regenerate deep copies, CRDs, RBAC, the API reference and the chart's copies
	go generate ./...
	hack/sync-chart

check-generated: ## Fail if generating changes a file
	@hack/unchanged-by $(MAKE) --no-print-directory generate

lint: ## Lint the Go code and the workflows
	@hack/need golangci-lint
	golangci-lint run && cd clients/go && golangci-lint run
	$(TOOL) actionlint

test: ## Run unit, property and API server tests against a real Redis, with the race detector
	@hack/need $(API_SERVER) redis-server redis-cli traefik
	RAPID_SEED=1 $(RACE) -timeout 30m $(ARGS) ./...

test-explore: ## Run the property tests with new seeds, and CHECKS cases each
	@hack/need redis-server
	$(TEST) -count 1 -timeout 0 $(ARGS) $(PROPERTY_PACKAGES) -rapid.seed 0 -rapid.checks $(CHECKS)

test-clients: build ## Test both middlewares against the enforcer, with ESLint and tsc
	cd clients/go && $(RACE) ./...
	cd clients/express && npm ci && npm run lint && npm run typecheck && npm test

test-sdks: ## Point the SDKs of OpenAI, Anthropic and Gemini through an enforcer at a mock of their APIs
	@hack/need redis-server
	cd test/sdks && npm ci --ignore-scripts
	$(TEST) -tags sdks -count 1 -timeout 5m $(ARGS) ./test/sdks

test-exports: ## Check what export writes with cfn-lint, botocore, Cloudflare's SDK and its parser of expressions
	@hack/need python3 uv
	uv venv --quiet --allow-existing --python python3 .cache/exports
	uv pip sync --quiet --python .cache/exports --only-binary :all: test/exports/requirements.txt
	$(TEST) -tags exports -count 1 -timeout 5m $(ARGS) ./test/exports

test-gateways: ## Drive nginx, Traefik, Caddy and Envoy with the documented configuration
	@hack/need redis-server nginx traefik caddy envoy
	$(TEST) -tags gateways -count 1 $(ARGS) ./test/gateways/...

test-browser: ## Have a page in headless Chromium read the answers, through the proxy and each gateway
	@hack/need redis-server nginx traefik caddy envoy chromium
	$(TEST) -tags gateways,browser -count 1 -run Chromium $(ARGS) ./test/gateways/...

test-redis: ## Run the store suite on the server program in HEADGATE_TEST_REDIS (default: Valkey)
	@hack/need redis-server $(if $(HEADGATE_TEST_REDIS),,valkey-server)
	RAPID_SEED=1 HEADGATE_TEST_REDIS="$(or $(HEADGATE_TEST_REDIS),valkey-server)" $(TEST) -count 1 $(ARGS) ./internal/enforcer/store/...

test-faults: ## Break each part under load, and print what got through. SHORT=1 is quicker
	@hack/need $(API_SERVER) redis-server
	$(TEST) -tags faults -count 1 -v -timeout 20m $(SHORT_FLAG) $(ARGS) ./test/faults
ifdef E2E_KUBECONFIG
	@$(MAKE) --no-print-directory test-e2e ARGS="-run ^TestFault"
else
	@echo "Not run: the faults that need pods, and so a cluster."
	@echo "Name one in E2E_KUBECONFIG, or get a kind cluster with: make test-e2e ARGS='-run ^TestFault'"
endif

test-upgrade: ## Test against the first release and the previous one, built from Git history
	@hack/need $(API_SERVER) redis-server redis-cli
	$(TEST) -tags upgrade -count 1 -timeout 20m $(ARGS) ./test/upgrade

test-packaging: ## Test the chart, the alert rules, the dashboard and the GitOps health checks
	@hack/need $(API_SERVER) redis-server helm promtool
	$(TEST) -tags packaging -count 1 $(ARGS) ./test/packaging

test-e2e: build ## Test on the cluster in E2E_KUBECONFIG, or else in a new kind cluster. SHORT=1 is quicker
	@hack/need kubectl helm
	$(CLUSTER_TEST) -tags e2e -parallel 4 $(ARGS) ./test/e2e

test-envoy-gateway: ## Install Envoy Gateway on such a cluster, and test policies on its routes
	@hack/need kubectl helm
	E2E_GATEWAY_CHART="$(or $(E2E_GATEWAY_CHART),$$(hack/envoy-gateway chart))" \
		$(CLUSTER_TEST) -tags e2e,envoygateway -parallel 4 -run ^TestEnvoyGateway $(ARGS) ./test/e2e

bench: ## Measure the enforcer as a release builds it. ARGS=-help lists the options
	@hack/need redis-server
	go build -pgo $(PGO) -o .cache/bench/enforcer ./cmd/enforcer
	go run ./test/bench -headgate .cache/bench/enforcer $(ARGS)

pgo: build ## Renew the CPU profile that guides the compiler in a release
	@hack/need redis-server
	rm -rf .cache/pgo
	go run ./test/bench -headgate bin/enforcer -out .cache/pgo -profile -rounds 1 -workloads three-limits,rls,abuse,proxy -contenders headgate
	go tool pprof -proto -symbolize none -output $(PGO) bin/enforcer .cache/pgo/*.pprof

kind-up: ## Leave a kind cluster with Headgate and the sample running
	@hack/need kubectl
	hack/kind up $(KIND_CLUSTER) $(IMG)

kind-down: ## Delete that cluster
	hack/kind down $(KIND_CLUSTER)

docker-build: ## Build the image IMG, the plugin's and the sample app's
	docker build --build-arg VERSION=$(VERSION) --tag $(IMG) .
	docker build --build-arg VERSION=$(VERSION) --target plugin --tag headgate-plugin:dev .
	docker build --build-arg VERSION=$(VERSION) --target sample-app --tag headgate-sample-app:dev .

dist: ## Build install.yaml, the chart, binaries and an image archive into dist/
	@hack/need kubectl helm
	go run ./hack/dist -version "$(VERSION)" -image "$(IMG)" $(ARGS)

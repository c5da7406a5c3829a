# Every build has the release's settings, so that all share Go's build cache, wherever the checkout is.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell GOTOOLCHAIN=local go env GOFLAGS 2>/dev/null)) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# The integration tests build and run the commands, which go test's result cache cannot see.
TESTFLAGS ?= -count=1

MODULES := . $(dir $(wildcard test/*/go.mod))
# The packages that share state between goroutines.
CONCURRENT := ./pkg/admission ./internal/olmv0 ./internal/olmv1 ./internal/server/... ./internal/olm/... ./internal/images/... ./internal/cluster ./internal/memo \
	$(addprefix ./internal/cli/,localcatalog portforward runner)

# Much of a test run is the compiler, the linker and API servers collecting garbage.
test race compat e2e gitops recovery olm-v1: export GOGC ?= 300
# Without this tag, the pull library in test/conformance needs the C library gpgme.
test lint: export GOFLAGS += -tags=containers_image_openpgp

.DEFAULT_GOAL := help
.PHONY: help demo build test race compat e2e gitops recovery olm-v1 bench lint generate check-generated deploy undeploy image dist release clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

demo: ## Show the gate at work on a local control plane; KEEP=1 leaves it up
	@hack/tools.sh control-plane >/dev/null
	@echo "Compiling the demo; the first time takes a few minutes."
	@go build -o bin/demo ./test/demo
	@exec bin/demo $(if $(filter-out 0,$(KEEP)),--keep)

build: ## Build the webhook and kubectl-subgate into bin/
	go build -ldflags "-X github.com/subgate/subgate/internal/version.Version=$(VERSION)" -o bin/ ./cmd/...

test: ## Run the unit and integration tests; TESTFLAGS go to go test
	@hack/tools.sh control-plane >/dev/null
	@hack/tools.sh helm >/dev/null
	@status=0; for module in $(MODULES); do go -C $$module test -vet=off -p 3 -timeout 30m $(TESTFLAGS) ./... || status=1; done; exit $$status

race: ## Run the concurrent packages' tests under the race detector (needs a C compiler)
	@# The skipped tests do one thing at a time, on data so large that the detector takes minutes over it.
	CGO_ENABLED=1 go test -race -vet=off -timeout 30m -skip 'AgreesWithOLM|RealCatalog|BundleInEveryForm' $(TESTFLAGS) $(CONCURRENT)

compat: ## Check that what worked with the last release still does (needs the Git history)
	@set -e; release=$$(hack/release.sh); SUBGATE_RELEASE=$$release go test -vet=off -timeout 30m $(TESTFLAGS) ./test/compat

e2e: ## Compare the gate with a real OLM on a one-node cluster (needs Linux and root); OLM and KUBERNETES pick older ones
	test/e2e/run.sh

gitops: ## Sync through the gate with a real Argo CD and Flux, on that cluster (needs Linux and root)
	GITOPS=1 test/e2e/run.sh

recovery: ## Take operators down and repair them, on that cluster (needs Linux and root); OLM and KUBERNETES pick older ones
	RECOVERY=1 test/e2e/run.sh

olm-v1: ## Compare the gate with a real OLM v1, on that cluster (needs Linux and root)
	OLM_V1=1 test/e2e/run.sh

bench: ## Print each benchmark beside its baseline
	test/bench/run.sh

lint: ## Run go vet and golangci-lint
	@set -e; lint=$$(hack/tools.sh golangci-lint); for module in $(MODULES); do \
		echo "lint $$module"; (cd $$module && go vet ./... && "$$lint" run --config "$(CURDIR)/.golangci.yml" ./...); \
	done

generate: ## Regenerate the finding codes and their docs, the deep-copy code, the CRD and the chart's copies
	go run ./hack/codegen
	@set -e; gen=$$(hack/tools.sh controller-gen); \
		"$$gen" object paths=./api/... paths=./internal/extensions; \
		crd=$$("$$gen" crd paths=./api/... output:crd:stdout); \
		printf '%s\n' "$$crd" >config/webhook/crd.yaml
	go generate ./...

check-generated: ## Fail if make generate would change a file
	@hack/check-generated.sh

deploy: ## Install into the current cluster; set IMG, and if need be CATALOG_NAMESPACE, OVERLAY, COMPONENTS, CUSTOM_RESOURCES
	hack/deploy.sh

undeploy: ## Remove the gate from the current cluster; PURGE=true also deletes the GatePolicy and the gate's namespaces
	hack/deploy.sh delete

image: ## Build the image for each of PLATFORMS and push it as IMG, with no Docker
	@go run ./hack/image -version "$(VERSION)" $(if $(PLATFORMS),-platforms "$(PLATFORMS)") $(if $(CA_BUNDLE),-ca-bundle "$(CA_BUNDLE)") "$(IMG)"

dist: ## Build the release archives, their SBOMs, the chart, install.yaml and checksums into dist/
	hack/dist.sh

release: ## Push the image as IMG and the chart to CHARTS, and fill dist/; set VERSION
	hack/publish.sh

clean: ## Remove bin/ and dist/
	rm -rf bin dist

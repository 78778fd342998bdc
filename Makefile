GO ?= go
GOLANGCI_LINT ?= $(GO) run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X interlock/cmd/internal/cli.release=$(VERSION)'

# The race detector needs a C compiler. Without one the tests run all the same.
RACE ?= $(shell test "$$($(GO) env CGO_ENABLED)" = 1 && command -v "$$($(GO) env CC)" >/dev/null && echo -race)

.PHONY: run build test lint clean

run: build
	./bin/interlock $(ARGS)

build:
	$(BUILD) -o bin/interlock ./cmd/interlock

test:
	$(GO) test $(RACE) $(TESTFLAGS) ./...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...

clean:
	rm -rf bin dist

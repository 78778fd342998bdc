GO ?= go
PREFIX ?= $(HOME)/.local
LINTER = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
GOLANGCI_LINT ?= $(GO) run $(LINTER)
LINT_FOR_MACOS ?= $(GO) run -exec 'env GOOS=darwin' $(LINTER)
NFPM ?= $(GO) run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# The latest tag, or before the first, the number of commits.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.0.$$(git rev-list --count HEAD 2>/dev/null || echo 0))
BUILD = CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-s -w -X interlock/cmd/internal/cli.release=$(VERSION)'

# The race detector needs a C compiler. Without one the tests run all the same.
RACE ?= $(shell test "$$($(GO) env CGO_ENABLED)" = 1 && command -v "$$($(GO) env CC)" >/dev/null && echo -race)

.PHONY: run demo build test agents lint bench soak docs picture share install uninstall dist clean

run: build
	./bin/interlock $(ARGS)

demo: build
	./bin/interlock --demo

build:
	$(BUILD) -o bin/interlock ./cmd/interlock

test:
	$(GO) test $(RACE) -timeout 30m $(TESTFLAGS) ./...

# The real agents for the system tests, at their pinned versions. This needs npm.
agents:
	mkdir -p .agents
	cp cmd/testrig/testdata/agents/package.json .agents/
	npm install --prefix .agents --no-package-lock --no-audit --no-fund

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt on: $$unformatted"; exit 1; }
	$(GO) vet ./...
	$(GOLANGCI_LINT) run ./...
	GOOS=darwin $(GO) vet ./...
	$(LINT_FOR_MACOS) run ./...

# These two need root, for logind; bench needs htop, btop and GNU time too.
bench:
	$(GO) test ./cmd/interlock -run '^$$' -bench '$(or $(BENCH),.)' -skip Soak -timeout 30m

soak:
	$(GO) test ./cmd/interlock -run '^$$' -bench Soak -benchtime $(or $(FOR),15m) -timeout 0 -v

docs:
	$(GO) run ./cmd/internal/gendocs

# Needs vhs, ttyd, ffmpeg and Chromium.
picture: build
	PATH="$(CURDIR)/bin:$$PATH" vhs docs/demo.tape

share: build
	mkdir -p bin/share
	$(GO) run ./cmd/internal/gendocs -man >bin/share/interlock.1
	gzip -9nf bin/share/interlock.1
	for shell in bash zsh fish; do ./bin/interlock completion $$shell >bin/share/completion.$$shell || exit; done

D = $(DESTDIR)$(PREFIX)
MAN = "$(D)/share/man/man1/interlock.1.gz"
BASH = "$(D)/share/bash-completion/completions/interlock"
ZSH = "$(D)/share/zsh/site-functions/_interlock"
FISH = "$(D)/share/fish/vendor_completions.d/interlock.fish"
SYSTEM = $(shell uname -s)
# SERVICE prints the file that has the system run the keeper, and UNIT is where that goes.
ifeq ($(SYSTEM),Darwin)
UNIT = "$(DESTDIR)$(HOME)/Library/LaunchAgents/interlock.plist"
SERVICE = sed 's|/usr/bin/interlock|$(subst &,\&,$(PREFIX))/bin/interlock|' cmd/interlock/packaging/interlock.plist
else
UNIT = "$(D)/share/systemd/user/interlock.service"
SERVICE = sed 's|/usr/bin/interlock|"$(subst &,\&,$(PREFIX))/bin/interlock"|' cmd/interlock/packaging/interlock.service
endif

install: share
	for file in "$(D)/bin/interlock" $(MAN) $(BASH) $(ZSH) $(FISH) $(UNIT); do mkdir -p "$${file%/*}" || exit; done
	@# A rename, because tools run unguarded for as long as the binary is missing.
	install -m 755 bin/interlock "$(D)/bin/.interlock.new"
	mv -f "$(D)/bin/.interlock.new" "$(D)/bin/interlock"
	install -m 644 bin/share/interlock.1.gz $(MAN)
	install -m 644 bin/share/completion.bash $(BASH)
	install -m 644 bin/share/completion.zsh $(ZSH)
	install -m 644 bin/share/completion.fish $(FISH)
	$(SERVICE) >$(UNIT)

uninstall:
	rm -f "$(D)/bin/interlock" $(MAN) $(BASH) $(ZSH) $(FISH) $(UNIT)

dist: share
	rm -rf dist
	for os in linux darwin; do for arch in amd64 arm64; do \
	  GOOS=$$os GOARCH=$$arch $(BUILD) -o dist/interlock-$$os-$$arch ./cmd/interlock || exit; done; done
	for arch in amd64 arm64; do \
	  ARCH=$$arch DEB_VERSION=$(VERSION:v%=%) $(NFPM) package -f cmd/interlock/packaging/nfpm.yaml -p deb -t dist || exit; done

clean:
	rm -rf bin dist .agents

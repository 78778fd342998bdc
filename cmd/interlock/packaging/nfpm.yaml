name: interlock
arch: ${ARCH}
version: ${DEB_VERSION}
version_schema: none
section: utils
priority: optional
maintainer: interlock maintainers
description: |
  terminal console for people who run many coding agents
  Shows which agent sessions accept pushed instructions, what their hooks
  concluded and whether the screen may be recorded, and changes it by key.
suggests: [openssh-client, tmux, xprintidle]
contents:
  - {src: "dist/interlock-linux-${ARCH}", dst: /usr/bin/interlock, expand: true, file_info: {mode: 0755}}
  - {src: bin/share/interlock.1.gz, dst: /usr/share/man/man1/interlock.1.gz, file_info: {mode: 0644}}
  - {src: bin/share/completion.bash, dst: /usr/share/bash-completion/completions/interlock, file_info: {mode: 0644}}
  - {src: bin/share/completion.zsh, dst: /usr/share/zsh/vendor-completions/_interlock, file_info: {mode: 0644}}
  - {src: bin/share/completion.fish, dst: /usr/share/fish/vendor_completions.d/interlock.fish, file_info: {mode: 0644}}
  - {src: cmd/interlock/packaging/interlock.service, dst: /usr/lib/systemd/user/interlock.service, file_info: {mode: 0644}}
  - {src: docs/*.md, dst: /usr/share/doc/interlock/, file_info: {mode: 0644}}

version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - os.Remove
        - os.RemoveAll
    usetesting:
      os-mkdir-temp: false # a socket's address has no room for t.TempDir
    # The import column of docs/architecture.md. Tests are free.
    depguard:
      rules:
        model:
          files: ["${base-path}/model/**", "!$test"]
          list-mode: strict
          allow: [$gostd, interlock/model, mvdan.cc/sh/v3/syntax]
          deny:
            - {pkg: os, desc: model does no I/O}
            - {pkg: net/http, desc: model does no I/O}
            - {pkg: net$, desc: model does no I/O}
            - {pkg: syscall, desc: model does no I/O}
        sources:
          files: ["${base-path}/sources/**", "!$test"]
          list-mode: lax
          allow: [interlock/model, interlock/sources]
          deny: [{pkg: interlock, desc: sources may import only model}]
        statefiles:
          files: ["${base-path}/statefiles/**", "!$test"]
          list-mode: lax
          allow: [interlock/model, interlock/statefiles]
          deny: [{pkg: interlock, desc: statefiles may import only model}]
        tui:
          files: ["${base-path}/tui/**", "!$test"]
          list-mode: lax
          allow: [interlock/model, interlock/theme, interlock/tui]
          deny:
            - {pkg: interlock, desc: tui may import only model and theme}
            - {pkg: os, desc: "tui touches no file, bus or process"}
            - {pkg: net, desc: "tui touches no file, bus or process"}
            - {pkg: syscall, desc: "tui touches no file, bus or process"}
            - {pkg: github.com/godbus, desc: "tui touches no file, bus or process"}
        theme:
          files: ["${base-path}/theme/**", "!$test"]
          list-mode: lax
          deny: [{pkg: interlock, desc: theme imports nothing of ours}]
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until)$', msg: "model has no wall clock"}
        - {pattern: '^sync\.WaitGroup$', msg: "use crash.Group, so that a panic restores the terminal"}
        - {pattern: '^os\.(WriteFile|Create|CreateTemp|Mkdir|MkdirAll|Remove|RemoveAll|Rename|Truncate)$', msg: "sources write no files"}
  exclusions:
    rules:
      - {linters: [forbidigo], path: _test\.go}
      - {linters: [forbidigo], path-except: ^model/, text: wall clock}
      - {linters: [forbidigo], path-except: ^sources/, text: write no files}
      - {linters: [forbidigo], path: ^(model/crash|cmd/testrig)/, text: use crash.Group}
      # The mock serves the sandbox, which only Linux has.
      - {linters: [unused], path: ^cmd/testrig/mock}
      # A Close that can lose data is checked where it is written.
      - {linters: [errcheck], text: '\.Close` is not checked'}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

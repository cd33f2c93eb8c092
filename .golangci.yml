version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # Who may import whom: see docs/architecture.md. Tests may also use the simulator.
    depguard:
      rules:
        neutral:
          files: ["${base-path}/resilient/**", "${base-path}/drift/**", "${base-path}/sim/**", "!$test"]
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: resilient, drift and sim import nothing else of ours
        request-path:
          files: ["${base-path}/internal/rest/**", "!$test"]
          list-mode: lax
          allow: [github.com/steady-sdk/steady/resilient]
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: the request path imports only resilient
        clients:
          files: ["${base-path}/*.go", "${base-path}/gce/**", "${base-path}/f5xc/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/steady-sdk/steady/resilient
            - github.com/steady-sdk/steady/drift
            - github.com/steady-sdk/steady/internal
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: clients import only resilient, drift and internal
        public-only:
          files: ["${base-path}/cmd/**", "${base-path}/examples/**", "${base-path}/provider/**", "${base-path}/bench/**"]
          deny:
            - pkg: github.com/steady-sdk/steady/internal
              desc: programs use the public API only
        command-line:
          files: ["$all", "!${base-path}/cmd/**"]
          deny:
            - pkg: github.com/spf13
              desc: library users must not compile the command line's dependencies
            - pkg: go.yaml.in/yaml
              desc: library users must not compile the command line's dependencies

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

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
    # Who may import whom: see docs/architecture.md. Most rules leave tests free to use the simulator.
    depguard:
      rules:
        neutral:
          files: ["${base-path}/resilient/**", "${base-path}/drift/**", "${base-path}/sim/**", "!$test"]
          list-mode: lax
          allow: [github.com/steady-sdk/steady/internal/sendmode]
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: resilient, drift and sim import nothing else of ours
        test-kit:
          files: ["${base-path}/steadytest/**", "!$test"]
          list-mode: lax
          allow: [github.com/steady-sdk/steady/sim, github.com/steady-sdk/steady/resilient]
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: steadytest imports only sim and resilient
        request-path:
          files: ["${base-path}/internal/rest/**", "!$test"]
          list-mode: lax
          allow: [github.com/steady-sdk/steady/resilient, github.com/steady-sdk/steady/internal/sendmode]
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: the request path imports only resilient and sendmode
        clients:
          files:
            - "${base-path}/*.go"
            - "${base-path}/gce/**"
            - "${base-path}/f5xc/**"
            - "${base-path}/internal/{approval,converge,document,ionos,ionosconfig,metal,netplan,parallel,ruleset,traffic}/**"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/steady-sdk/steady/resilient
            - github.com/steady-sdk/steady/drift
            - github.com/steady-sdk/steady/internal
          deny:
            - pkg: github.com/steady-sdk/steady
              desc: clients and their machinery import only resilient, drift and internal
        ironic:
          files: ["${base-path}/ironic/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/steady-sdk/steady$
            - github.com/steady-sdk/steady/resilient
            - github.com/steady-sdk/steady/internal
            - github.com/steady-sdk/steady/ironic/internal
          deny:
            - pkg: github.com/steady-sdk/steady/
              desc: ironic imports only the root, resilient and internal
        rule-files:
          files: ["${base-path}/rulefile/**", "!$test"]
          list-mode: lax
          allow: [github.com/steady-sdk/steady$, github.com/steady-sdk/steady/internal]
          deny:
            - pkg: github.com/steady-sdk/steady/
              desc: rulefile imports only the root and internal
        conversion-loop:
          files: ["${base-path}/internal/{converge,netplan}/**", "!$test"]
          deny:
            - pkg: github.com/steady-sdk/steady/internal/metal
              desc: the planner and the conversion loop know no route
            - pkg: net/http
              desc: the planner and the conversion loop send nothing themselves
        packet-checker:
          files: ["${base-path}/internal/packettest/**"]
          deny:
            - pkg: github.com/steady-sdk/steady/internal/traffic
              desc: the packet checker must not share the reasoning that it checks
            - pkg: github.com/steady-sdk/steady/internal/ruleset
              desc: the packet checker must not share the reasoning that it checks
        public-only:
          files: ["${base-path}/cmd/**", "${base-path}/examples/**", "${base-path}/provider/**", "${base-path}/bench/**"]
          list-mode: lax
          allow:
            - github.com/steady-sdk/steady/internal/ironiclab # It sets up the nodes for their tests.
            - github.com/steady-sdk/steady/internal/document # The command's own files are read as rulefile's are.
          deny:
            - pkg: github.com/steady-sdk/steady/internal
              desc: programs use the public API only
        login:
          files: ["$all", "!${base-path}/ironic/*.go", "!${base-path}/bench/ironic/**"] # The bench compares with it.
          deny:
            - pkg: github.com/gophercloud
              desc: only package ironic uses gophercloud, for logging in
        command-line:
          files: ["$all", "!${base-path}/cmd/**"]
          deny:
            - pkg: github.com/spf13
              desc: library users must not compile the command line's dependencies
        yaml:
          files: # These read or write the vendors' configuration files, netplan, or our own files.
            - "$all"
            - "!$test"
            - "!${base-path}/{cmd,rulefile}/**"
            - "!${base-path}/internal/{document,ionosconfig,osconfig}/**"
            - "!${base-path}/ironic/internal/hostconfig/**"
          deny:
            - pkg: go.yaml.in/yaml
              desc: only the packages that handle a file of YAML use the parser

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

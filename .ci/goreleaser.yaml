# Builds the command, and the provider in the layout that the Terraform registry reads.
# A release has two tags, so name the root's. From the repository's root:
#   GORELEASER_CURRENT_TAG=vX.Y.Z goreleaser release --config .ci/goreleaser.yaml
version: 2
project_name: steady

builds:
  - &build
    id: command
    main: ./cmd/steady
    binary: steady
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: provider
    dir: provider
    main: ./terraform-provider-steady
    binary: terraform-provider-steady_v{{ .Version }}

archives:
  - id: command
    ids: [command]
    name_template: steady_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    format_overrides:
      - goos: windows
        formats: [zip]
  - id: provider
    ids: [provider]
    name_template: terraform-provider-steady_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    formats: [zip]
    files: [LICENSE]

checksum:
  name_template: terraform-provider-steady_{{ .Version }}_SHA256SUMS
  ids: [provider]
  extra_files: &manifest
    - glob: provider/terraform-registry-manifest.json
      name_template: terraform-provider-steady_{{ .Version }}_manifest.json

# The registry wants the checksums signed. Without a key, pass --skip=sign.
signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

release:
  github:
    owner: steady-sdk
    name: steady
  extra_files: *manifest

changelog:
  disable: true

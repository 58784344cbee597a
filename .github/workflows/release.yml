name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {os: macos-15-intel, target: x86_64-apple-darwin}
          - {os: macos-15, target: aarch64-apple-darwin}
          - {os: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version, where the action will look for it
        run: . .github/action/common && test "v$(version_of .)" = "$GITHUB_REF_NAME"
      - if: ${{ runner.os == 'Linux' }}
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        run: |
          rustup target add "$TARGET"
          cargo build --locked --profile dist --target "$TARGET"
          cp "target/$TARGET/dist/tfripple$SUFFIX" "tfripple-$TARGET$SUFFIX"
        env:
          CC_x86_64_unknown_linux_musl: musl-gcc
          CC_aarch64_unknown_linux_musl: musl-gcc
          # With this, `tfripple init` needs no --action.
          TFRIPPLE_RELEASED_AS: ${{ github.repository }}@${{ github.sha }}
      - name: Check that it runs
        run: '"./tfripple-$TARGET$SUFFIX" demo'
      - name: Check that it is static
        if: ${{ runner.os == 'Linux' }}
        run: test "$(readelf --dynamic "tfripple-$TARGET" | grep --count NEEDED)" = 0
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: tfripple-*
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write # for the release
      id-token: write # to sign the attestations
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: assets
          merge-multiple: true
      - run: .github/action/checksums assets
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-path: assets/*
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes assets/*
        env:
          GH_TOKEN: ${{ github.token }}

# A tag such as v0.2.0 makes a release with a binary for each system.
name: Release

on:
  push:
    tags: ["v[0-9]+.*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked
      - uses: taiki-e/create-gh-release-action@v1
        with:
          token: ${{ secrets.GITHUB_TOKEN }}

  binaries:
    needs: release
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - name: Check a scenario on this system
        run: cargo run --locked --release --target ${{ matrix.target }} --bin pinproof -- check models/scenarios/netflix-fixed.pin
      - uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: pinproof
          target: ${{ matrix.target }}
          locked: true
          include: LICENSE-APACHE,LICENSE-MIT,README.md,docs
          checksum: sha256
          token: ${{ secrets.GITHUB_TOKEN }}

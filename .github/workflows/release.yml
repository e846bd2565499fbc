# Builds and tests the wheels and the sdist. A tag such as v1.2.3 also makes a GitHub release of them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # A runner's own Rust can be older than Cargo.toml's `rust-version`.
  RUST_VERSION: "1.100"

jobs:
  # Each runner tests the SIMD kernels that its CPU supports.
  rust:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - shell: bash
        run: |
          rustup toolchain install "$RUST_VERSION" --profile minimal --no-self-update
          cargo "+$RUST_VERSION" test --locked

  wheel:
    strategy:
      fail-fast: false
      matrix:
        # onnxruntime has no wheels for Macs with Intel CPUs.
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: "2_28"
          rust-toolchain: ${{ env.RUST_VERSION }}
      - name: Install the wheel with no extras
        shell: bash
        run: pip install dist/*.whl
      # These two use the platform's default shell and encoding: on Windows, PowerShell, which does
      # not expand wildcards, and a legacy code page.
      - run: tweetsent doctor
      - run: tweetsent score tests/fixtures/exports/mojibake_cp*.csv
      - name: Test the wheel
        shell: bash
        env:
          # The tests write their inputs with the default encoding.
          PYTHONUTF8: "1"
        run: |
          wheels=(dist/*.whl)
          pip install "${wheels[0]}[test]"
          pytest --ignore tests/integration/test_clusters.py
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.os }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          rust-toolchain: ${{ env.RUST_VERSION }}
      - name: Install from it
        env:
          RUSTUP_TOOLCHAIN: ${{ env.RUST_VERSION }}
        run: |
          rustup toolchain install "$RUST_VERSION" --profile minimal --no-self-update
          pip install dist/*.tar.gz
          tweetsent doctor
      - uses: actions/upload-artifact@v5
        with:
          name: sdist
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: [rust, wheel, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Publish, if the tag is the package's version
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          test -f "dist/tweetsent-${GITHUB_REF_NAME#v}.tar.gz"
          gh release create "$GITHUB_REF_NAME" dist/* --generate-notes

# A tag vX.Y.Z makes a release. It stays a draft until every file is there, so that the action never
# meets half of one.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

env:
  # A fork's binaries, releases and images are its own.
  RALLYGATE_BUILT_FROM: ${{ github.server_url }}/${{ github.repository }}@${{ github.sha }}

jobs:
  draft:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # the release
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check that the tag is the version in Cargo.toml
        run: grep -xF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Start the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes

  linux:
    needs: draft
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, arch: amd64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: write # the release
      packages: write # the image
    env:
      TARGET: ${{ matrix.target }}
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build the static binary and the image
        run: |
          docker build --build-arg RALLYGATE_BUILT_FROM --target source --output dist .
          file dist/rallygate | grep -E 'static(ally|-pie) linked'
          dist/rallygate --version
          docker build --build-arg BINARY=prebuilt --tag "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          scripts/action/package archive dist/rallygate "$TARGET" dist
      - name: Upload them
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release upload "$GITHUB_REF_NAME" --clobber dist/*.tar.gz
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH"

  macos:
    needs: draft
    strategy:
      matrix:
        target: [aarch64-apple-darwin, x86_64-apple-darwin]
    runs-on: macos-15
    timeout-minutes: 45
    permissions:
      contents: write # the release
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build the binary
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --target "$TARGET"
          cargo "+$version" build --release --locked --bin rallygate --target "$TARGET"
          scripts/action/package archive "target/$TARGET/release/rallygate" "$TARGET" dist
      - name: Upload it
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload "$GITHUB_REF_NAME" --clobber dist/*.tar.gz

  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # the release
      packages: write # the image
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Add the checksums, join the images and publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download "$GITHUB_REF_NAME" --dir dist --pattern '*.tar.gz'
          scripts/action/package seal dist
          gh release upload "$GITHUB_REF_NAME" --clobber dist/SOURCE dist/SHA256SUMS
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          image=$name:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image" --tag "$name:latest" \
            --tag "$name:$GITHUB_REF_NAME" --tag "$name:$GITHUB_SHA" "$image-amd64" "$image-arm64"
          gh release edit "$GITHUB_REF_NAME" --draft=false

# On a tag such as v0.2.0: both images for amd64 and arm64, and a GitHub release with the wheel and the chart.
# It needs the variable IMAGE_PREFIX (such as registry.example.com/team) and the secrets REGISTRY_USER and REGISTRY_TOKEN.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/check
      - run: scripts/test
      - run: scripts/release "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v6
        with:
          name: packages
          path: dist/
          if-no-files-found: error

  images:
    needs: packages
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        include:
          - {target: server, name: hwadmit}
          - {target: injected, name: hwadmit-injected}
    env:
      PREFIX: ${{ vars.IMAGE_PREFIX }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v4
      - uses: docker/setup-buildx-action@v4
      - name: Log in to the registry
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          : "${PREFIX:?set the repository variable IMAGE_PREFIX}"
          printenv REGISTRY_TOKEN | docker login "${PREFIX%%/*}" --username "$REGISTRY_USER" --password-stdin
      - name: Build and push
        env:
          TARGET: ${{ matrix.target }}
          NAME: ${{ matrix.name }}
        run: >-
          docker buildx build --platform linux/amd64,linux/arm64 --target "$TARGET"
          --tag "$PREFIX/$NAME:${GITHUB_REF_NAME#v}" --push .

  publish:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: packages
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes

name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the project's version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -qx "version = \"$version\"" pyproject.toml
          grep -qx "appVersion: $version" deploy/chart/Chart.yaml
          echo "VERSION=$version" >>"$GITHUB_ENV"
          echo "IMAGE=$REGISTRY/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
        env:
          REGISTRY: ${{ vars.REGISTRY }}
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}
      - name: Publish the chart, with that image as its default
        run: |
          sed -i "s|repository: steadypod|repository: $IMAGE|" deploy/chart/values.yaml
          helm package deploy/chart --version "$VERSION"
          helm push "steadypod-$VERSION.tgz" "oci://$IMAGE/chart"
      - name: Attach the wheel to the release
        run: |
          pipx run build --wheel
          gh release create "$GITHUB_REF_NAME" dist/*.whl --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}

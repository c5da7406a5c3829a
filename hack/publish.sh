#!/usr/bin/env bash
# Pushes the image and the chart, and builds the release files, which name the image by its digest.
#
#   VERSION  a semantic version with a leading v
#   IMG      the image's name and tag
#   CHARTS   where the chart goes, as oci://registry.example.com/charts
#
# It also takes the settings of hack/dist.sh. HELM_PUSH_FLAGS go to helm push.
set -euo pipefail
cd "$(dirname "$0")/.."

: "${VERSION:?set it to the version, such as v1.2.3}" "${IMG:?set it to the name of the image}" "${CHARTS:?set it to an oci:// address}"
hack/dist.sh check
export HELM=${HELM:-$(command -v helm || hack/tools.sh helm)}

IMG=$(make --silent --no-print-directory image VERSION="$VERSION" IMG="$IMG")
export IMG
hack/dist.sh
# shellcheck disable=SC2086 # The flags are a list.
"$HELM" push ${HELM_PUSH_FLAGS:-} "${DIST:-dist}/subgate-${VERSION#v}.tgz" "$CHARTS"
echo "pushed $IMG"

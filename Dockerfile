# BUILDER is any image with go, sh, mkdir, cp and /etc/ssl/certs/ca-certificates.crt.
ARG BUILDER=docker.io/library/golang:1.26

# Go cross-compiles, so the builder runs natively whatever the target platform.
FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
ARG GO_BUILD_FLAGS=-trimpath
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/cache set -e; \
    export CGO_ENABLED=0 GOOS="$TARGETOS" GOARCH="$TARGETARCH" \
      GOCACHE="${GOCACHE:-/cache/build}" GOMODCACHE="${GOMODCACHE:-/cache/mod}"; \
    ldflags="-s -w -X github.com/subgate/subgate/internal/version.Version=$VERSION"; \
    go build $GO_BUILD_FLAGS -ldflags "$ldflags" -o /out/subgate ./cmd/webhook; \
    go build $GO_BUILD_FLAGS -ldflags "$ldflags" -o /out/usr/local/bin/kubectl-subgate ./cmd/kubectl-subgate; \
    mkdir -p /out/etc/ssl/certs /out/licenses; \
    mkdir -m 1777 /out/tmp; \
    cp /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/; \
    cp LICENSE /out/licenses/

FROM scratch
ARG VERSION=dev
LABEL org.opencontainers.image.title="subgate" \
      org.opencontainers.image.description="Says at admission whether an OLM Subscription will install" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="$VERSION"
COPY --from=build /out/ /
ENV PATH=/usr/local/bin
USER 65532:65532
EXPOSE 9443 8080 8081
ENTRYPOINT ["/subgate"]

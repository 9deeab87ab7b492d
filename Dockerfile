FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api api
COPY cmd cmd
COPY config config
COPY internal internal
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    export CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH && \
    ldflags="-s -w -X github.com/headgate-dev/headgate/internal/version.Version=$VERSION" && \
    go build -trimpath -ldflags "$ldflags" -o /out/ ./cmd/manager ./cmd/sidecar ./cmd/sample-app ./cmd/kubectl-headgate && \
    go build -trimpath -ldflags "$ldflags" -o /out/ -pgo cmd/enforcer/release.pgo ./cmd/enforcer

# No shell and no package manager. The certificates verify HTTPS upstreams, JWKS hosts and Redis.
FROM scratch AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532

FROM base AS sample-app
COPY --from=build /out/sample-app /
ENTRYPOINT ["/sample-app"]

FROM base AS plugin
COPY --from=build /out/kubectl-headgate /
ENTRYPOINT ["/kubectl-headgate"]

FROM base
COPY --from=build /out/manager /out/enforcer /out/sidecar /
ENTRYPOINT ["/manager"]

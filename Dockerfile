FROM --platform=$BUILDPLATFORM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH RELEASE=
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$RELEASE" -o /viewcount ./cmd/viewcount

# BusyBox has the wget that the health checks use.
FROM busybox:1.37.0-musl
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /viewcount /usr/local/bin/viewcount
USER 65534:65534
ENTRYPOINT ["viewcount"]
CMD ["run"]

# Build from the top of the repository:
#   docker build -f cmd/relay/Dockerfile -t stepwire-relay .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /out/relay ./cmd/relay
RUN mkdir -p /out/lib/stepwire

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/relay /usr/local/bin/relay
COPY --from=build --chown=65532:65532 /out/lib /var/lib
USER 65532:65532
# Container logs are often shipped elsewhere, so the access key stays out of
# them. "docker exec NAME relay invite" prints the whole invite.
ENV PATH=/usr/local/bin STEPWIRE_RELAY_STATE_DIR=/var/lib/stepwire STEPWIRE_RELAY_HIDE_KEY=true
VOLUME /var/lib/stepwire
EXPOSE 7777/tcp 7777/udp
ENTRYPOINT ["relay"]
CMD ["serve"]

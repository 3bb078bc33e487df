# The image for --kubernetes: a static rpclab and the roots that it trusts, run as a user that is not root.
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /rpclab ./cmd/rpclab

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /rpclab /rpclab
USER 65532:65532
ENTRYPOINT ["/rpclab"]

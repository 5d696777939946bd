# rallygate with a shell and CA roots. It has no entrypoint, so that a CI job can use it as its image.
#
#   docker build .                                from source
#   docker build --build-arg BINARY=prebuilt .    from dist/rallygate
#   docker build --target source --output dist .  only the static binary, into dist/

# Any image with a shell and CA roots.
ARG BASE=docker.io/library/alpine:3.22
ARG BUILDER=docker.io/library/rust:1.95-alpine
ARG BINARY=source

FROM ${BUILDER} AS build
# Alpine keeps only the newest version of each package, so a pin would soon break the build.
# hadolint ignore=DL3018
RUN apk add --no-cache musl-dev
WORKDIR /build
COPY . .
# URL@COMMIT of these sources, for `rallygate init`.
ARG RALLYGATE_BUILT_FROM
RUN cargo build --release --locked --bin rallygate

FROM scratch AS source
COPY --from=build /build/target/release/rallygate /rallygate

FROM scratch AS prebuilt
COPY dist/rallygate /rallygate

# hadolint ignore=DL3006
FROM ${BINARY} AS binary

FROM ${BASE}
LABEL org.opencontainers.image.description="A merge gate with reviewers from different model providers" \
      org.opencontainers.image.licenses="MIT"
COPY --from=binary /rallygate /usr/local/bin/rallygate
# Fails for a base that lacks what a job needs, or cannot run this binary.
RUN test -s /etc/ssl/certs/ca-certificates.crt && rallygate --version
CMD ["rallygate", "--help"]

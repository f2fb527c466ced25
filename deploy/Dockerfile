# From the repository's root:
#
#   docker build -f deploy/Dockerfile -t threadkeep:0.1.0 .

# The builder needs cargo, a C compiler and CA certificates. The runtime needs libgcc, and a glibc
# that is no older than the builder's. Nothing is run in it, so it needs no shell.
ARG BUILDER_IMAGE=rust:1.95-slim-trixie
ARG RUNTIME_IMAGE=debian:trixie-slim

FROM ${BUILDER_IMAGE} AS builder
WORKDIR /source
COPY . .
# The cache keeps downloaded and compiled dependencies from one build to the next. Cargo tells what
# has changed by file times, and the cache may be newer than these sources: hence the `touch`.
RUN --mount=type=cache,id=threadkeep-cargo,target=/cache,sharing=locked \
    touch src/lib.rs src/main.rs \
    && CARGO_HOME=/cache/home CARGO_TARGET_DIR=/cache/target \
        cargo build --profile dist --locked --bin threadkeep \
    && install -D /cache/target/dist/threadkeep /out/threadkeep \
    && install -d /out/data

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title="Threadkeep" \
      org.opencontainers.image.description="Conversation memory for MCP servers and agents" \
      org.opencontainers.image.licenses="MIT OR Apache-2.0"
COPY --from=builder /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=builder /source/LICENSE-APACHE /source/LICENSE-MIT /usr/share/doc/threadkeep/
COPY --from=builder /out/threadkeep /usr/local/bin/threadkeep
# A new volume takes its owner from this folder. Only the embedded store and a model's download
# write to it, and SQLite falls back on the working folder when /tmp is read-only.
COPY --from=builder --chown=65532:65532 /out/data /data
WORKDIR /data

# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV THREADKEEP_LISTEN=0.0.0.0:7411 \
    THREADKEEP_DATA_DIR=/data \
    THREADKEEP_MODELS_DIR=/data/models
EXPOSE 7411
HEALTHCHECK --interval=5s --start-period=30s CMD ["/usr/local/bin/threadkeep", "probe"]
ENTRYPOINT ["/usr/local/bin/threadkeep"]
CMD ["serve"]

ARG RUST_IMAGE=rust:1.95-bookworm

# Dependencies alone, so that this layer is reused until Cargo.toml or Cargo.lock changes.
FROM ${RUST_IMAGE} AS dependencies
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
RUN mkdir src benches && echo 'fn main() {}' | tee src/main.rs benches/kernels.rs benches/bare_axum.rs \
    && cargo build --profile image --locked && rm -r src

FROM dependencies AS build
COPY examples/loans.csv examples/
COPY src src
# The image is the binary, the libraries that it links, and the certificates for PostgreSQL and S3.
# Packed relocations save 2.6 MB, on disk and in memory. They need the glibc 2.36 that is copied in with them.
RUN touch src/*.rs && cargo rustc --profile image --locked --bin logitd -- -C link-arg=-Wl,-z,pack-relative-relocs \
    && mkdir -p /image/bin /image/data /image/storage && cp target/image/logitd /image/bin \
    && ldd target/image/logitd | grep -o '/[^ ]*' | xargs cp --dereference --parents -t /image /etc/ssl/certs/ca-certificates.crt \
    && chown 10001:10001 /image/data /image/storage

FROM scratch
COPY --from=build /image/ /
USER 10001:10001
WORKDIR /data
# The address has no port, so that PORT can set it.
ENV PATH=/bin LOGITD_LISTEN=0.0.0.0 LOGITD_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["/bin/logitd", "health"]
ENTRYPOINT ["/bin/logitd"]
CMD ["serve"]

# From the top of the repository: docker build --file deploy/docker/Dockerfile --tag sigstream .

FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY stream stream
COPY nodes nodes
RUN python -m venv --without-pip /opt/sigstream \
    && python -m pip --python /opt/sigstream/bin/python install --no-cache-dir --constraint constraints.txt . \
    && cd /opt/sigstream/lib/python3.11/site-packages \
    && rm -r pyarrow/include pyarrow/*flight* \
    && find numba pyarrow scipy -type d -name tests -prune -exec rm -r {} +

FROM python:3.11-slim
COPY --from=build /opt/sigstream /opt/sigstream
# A new volume takes the owner and mode of the folder that it covers.
RUN useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin sigstream \
    && install -d -o sigstream -g sigstream -m 700 /var/lib/sigstream/state /var/lib/sigstream/keys /var/cache/sigstream \
    && install -d -o sigstream -g sigstream -m 755 /var/lib/sigstream/scrape
ENV PATH=/opt/sigstream/bin:$PATH NUMBA_CACHE_DIR=/var/cache/sigstream
WORKDIR /etc/sigstream
COPY deploy/docker/config.toml ./
USER 10001:10001
VOLUME ["/var/lib/sigstream/state", "/var/lib/sigstream/keys"]
EXPOSE 5555 5556 5557 5558 8080
# The first start compiles the numerical code.
HEALTHCHECK --interval=15s --timeout=10s --start-period=5m CMD ["sigstream", "status", "config.toml"]
ENTRYPOINT ["sigstream"]
CMD ["run", "config.toml"]

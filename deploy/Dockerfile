# From the repository's root: docker build -f deploy/Dockerfile -t percept .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY evidence evidence
COPY percept percept
COPY replay replay
COPY visualizer visualizer
COPY fixtures/demo fixtures/demo
ARG EXTRAS=all
RUN python -m venv /opt/percept && /opt/percept/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.11-slim
COPY --from=build /opt/percept /opt/percept
RUN useradd --uid 10001 --home-dir /data percept && install -d -o percept -g percept /data \
    && install -d /config
ENV PATH=/opt/percept/bin:$PATH \
    PERCEPT_STATE=/data/state \
    PERCEPT_CACHE=/data/cache \
    HF_HOME=/data/cache/hub
USER percept
# `start` takes /config/watch.yaml if there is one, and otherwise keeps its config in /data/state.
WORKDIR /config
VOLUME /data
EXPOSE 8470 9464
# This is healthy while no camera is set up, and while a model is being downloaded.
HEALTHCHECK --start-period=2m CMD ["python", "-I", "-c", "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:9464/healthz', timeout=10)"]
ENTRYPOINT ["percept"]
CMD ["start", "--host", "0.0.0.0", "--metrics", "0.0.0.0:9464"]

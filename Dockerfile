ARG BASE=python:3.13-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/plm
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY app app
COPY plm plm
COPY examples examples
ARG EXTRAS=tracing
RUN /opt/plm/bin/pip install --no-cache-dir --constraint requirements.lock ".[${EXTRAS}]"

FROM ${BASE}
# A small font, for plots of columns with Chinese, Japanese or Korean names.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home plm && install -d -o plm -g plm /data
COPY --from=build /opt/plm /opt/plm
ENV PATH=/opt/plm/bin:$PATH PLM_HOST=0.0.0.0 PLM_PORT=8000 PLM_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=20s \
    CMD ["python3", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', os.environ['PLM_PORT']); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["plm", "serve"]

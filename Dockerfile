# Targets: web (no torch), worker (CPU) and worker-gpu.

FROM node:26-trixie-slim AS wheel
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv
WORKDIR /source
COPY . .
# The wheel is pure Python, so Debian's older one can build it.
RUN python3 -m venv /build && /build/bin/pip install --constraint requirements.lock hatchling && /build/bin/hatchling build --target wheel --directory /dist

FROM python:3.14-slim-trixie AS base
RUN useradd --create-home --uid 1000 anchorscope \
    && install --directory --owner anchorscope /data /models
ENV ANCHORSCOPE_HOME=/data ANCHORSCOPE_LOG_FORMAT=json HF_HOME=/models PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
COPY --from=wheel /dist /dist
COPY scripts/install_image.py scripts/install_torch.py requirements.lock /dist/
RUN python /dist/install_image.py web

FROM base AS worker
RUN python /dist/install_torch.py /dist/requirements.lock && python /dist/install_image.py worker
USER anchorscope
HEALTHCHECK --start-period=5m --timeout=20s CMD ["anchorscope", "worker", "--check"]
CMD ["anchorscope", "worker"]

# PyPI's torch brings its own CUDA libraries; the container runtime brings the driver.
FROM base AS worker-gpu
RUN python /dist/install_image.py worker
USER anchorscope
HEALTHCHECK --start-period=5m --timeout=20s CMD ["anchorscope", "worker", "--check"]
CMD ["anchorscope", "worker"]

FROM base AS web
USER anchorscope
EXPOSE 8000
HEALTHCHECK --start-period=1m --timeout=20s CMD ["python", "-c", "import os, urllib.request; urllib.request.urlopen(f'http://127.0.0.1:{os.environ.get(\"ANCHORSCOPE_PORT\", 8000)}/readyz')"]
CMD ["anchorscope", "serve", "--host", "0.0.0.0"]

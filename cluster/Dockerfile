# One image for heads and workers. From the repository's root:
#   docker build -f cluster/Dockerfile -t faceage .
FROM python:3.11-slim

# KubeRay's health probes call wget.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /source/
COPY faceage_dist /source/faceage_dist
# The landmark nets go into the image, so that no node needs the internet.
RUN pip install --no-cache-dir /source \
    && faceage models fetch --to /opt/faceage/models \
    && useradd --create-home --uid 1000 faceage

USER 1000
# For nodes that `ray start` runs, as KubeRay's are: these stop Ray's usage reports and cloud metadata probes.
RUN echo '{}' > /home/faceage/ray_bootstrap_config.yaml
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    FACEAGE_MODELS=/opt/faceage/models

WORKDIR /data
CMD ["faceage", "--help"]

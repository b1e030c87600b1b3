# One image for the web server, the daemon, the code location and Ray's nodes.
# From the repository's root: docker build --file deploy/Dockerfile --tag corpus-platform:0.1.0 .
FROM python:3.14-slim

# Add `neural` for models that need PyTorch. KubeRay needs all of ray[default].
ARG EXTRAS=deploy,ray
COPY README.md constraints.txt pyproject.toml /usr/src/corpus/
COPY corpus_platform /usr/src/corpus/corpus_platform
# KubeRay's probes call wget, and pycld2 is compiled.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ wget \
    && pip install --no-cache-dir --constraint /usr/src/corpus/constraints.txt \
        "/usr/src/corpus[${EXTRAS}]" "ray[default]" \
    && apt-get purge --yes --auto-remove g++ \
    && rm -rf /var/lib/apt/lists/*

ENV HOME=/home/corpus \
    USER=corpus \
    DAGSTER_HOME=/opt/dagster/dagster_home \
    DAGSTER_DISABLE_TELEMETRY=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    RAY_USAGE_STATS_ENABLED=0

# Any user may write to these folders, since Compose runs the image as the recipe's owner.
# Without ray_bootstrap_config.yaml, Ray asks the metadata services which cloud it is in.
RUN useradd --uid 1000 --no-create-home corpus \
    && install -d -m 1777 "$HOME" "$HOME/.cache" "$DAGSTER_HOME" \
    && echo "{}" > "$HOME/ray_bootstrap_config.yaml"
COPY deploy/dagster.yaml deploy/prepare.py deploy/workspace.yaml /opt/dagster/dagster_home/

USER 1000:1000
WORKDIR /opt/dagster/dagster_home
CMD ["corpus", "--help"]

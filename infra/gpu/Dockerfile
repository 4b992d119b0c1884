# Driver, master and workers for GPU nodes, with Horovod on NCCL. This image has never been built.
#   docker build --file infra/gpu/Dockerfile --tag qe-spark .
# The CUDA release must be the one that torch's wheel was built for, and have NCCL's headers.
ARG BASE=nvidia/cuda:13.0.1-devel-ubuntu24.04
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        build-essential cmake openjdk-17-jre-headless procps python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*

RUN useradd --create-home spark && install --directory --owner spark /opt/qe-spark
USER spark
WORKDIR /opt/qe-spark
COPY --chown=spark pyproject.toml README.md LICENSE ./
COPY --chown=spark infra infra
COPY --chown=spark jobs jobs
COPY --chown=spark qe_spark qe_spark

# Compute capabilities: A100 and H100.
ARG HOROVOD_BUILD_CUDA_CC_LIST=80,90
RUN HOROVOD_GPU_OPERATIONS=NCCL HOROVOD_NCCL_LINK=SHARED PIP_NO_CACHE_DIR=1 infra/install.sh python3

ENV PATH=/opt/qe-spark/.venv/bin:$PATH
CMD ["qe-spark", "--help"]

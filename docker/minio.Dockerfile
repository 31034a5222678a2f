# The build of MinIO that docker/lab runs, with curl for the health check and the seed.
FROM mambaorg/micromamba:2
RUN micromamba install --yes --name base --override-channels --channel conda-forge minio-server curl \
    && micromamba clean --all --yes
USER root
RUN install -d -o "$MAMBA_USER" -g "$MAMBA_USER" /data
USER $MAMBA_USER
ENV PATH=/opt/conda/bin:$PATH
CMD ["minio", "server", "/data"]

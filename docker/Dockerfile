FROM python:3.12-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

# The CPU build: PyPI's brings gigabytes of CUDA that nothing here uses.
RUN pip install --index-url https://download.pytorch.org/whl/cpu torch==2.13.0

COPY pyproject.toml README.md /src/
COPY model /src/model
COPY service /src/service
RUN pip install /src \
    && useradd --system --uid 10001 --create-home cldssm \
    && install -d -o cldssm /data /var/cache/cldssm

USER 10001
WORKDIR /data
ENV CLDSSM_CACHE_DIR=/var/cache/cldssm

# Compiled now, the kernels only load at start-up, unless the container runs on another kind of processor.
RUN python -c "import cldssm; cldssm.warm_up(training=True)"

EXPOSE 8000
CMD ["cldssm", "serve", "--host", "0.0.0.0"]

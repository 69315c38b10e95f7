# `usm serve` without the training stack. Mount a model's folder at /model. See docs/serving.md.
# From the repository's root:  docker build -f deploy/serving.Dockerfile -t IMAGE .
FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1 \
    HF_HUB_OFFLINE=1

# torch's usual Linux wheel brings gigabytes of CUDA, which serving never uses.
# To leave it out, name PyTorch's index of CPU builds here.
ARG TORCH_INDEX_URL=""
WORKDIR /opt/source
COPY deploy/requirements-serving.txt ./
RUN pip install ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} --no-deps -c requirements-serving.txt torch \
    && pip install -r requirements-serving.txt

COPY pyproject.toml README.md LICENSE ./
COPY usm usm
RUN pip install --no-deps .

RUN useradd --create-home --uid 1000 usm
USER 1000
WORKDIR /home/usm
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["usm", "serve", "/model", "--host", "0.0.0.0"]

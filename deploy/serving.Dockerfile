# `usm serve` in the light install. Mount an exported model at /model. See docs/serving.md.
# From the repository's root:  docker build -f deploy/serving.Dockerfile -t IMAGE .
FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1

WORKDIR /opt/source
COPY deploy/requirements-serving.txt ./
RUN pip install -r requirements-serving.txt

COPY pyproject.toml README.md LICENSE ./
COPY usm usm
RUN pip install --no-deps .

RUN useradd --create-home --uid 1000 usm
USER 1000
WORKDIR /home/usm
EXPOSE 8000
HEALTHCHECK --start-period=10s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["usm", "serve", "/model", "--host", "0.0.0.0"]

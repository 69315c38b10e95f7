# `usm serve` in the light install. Mount an exported model at /model. See docs/serving.md.
# From the repository's root:  docker build -f deploy/serving.Dockerfile -t IMAGE .
FROM python:3.11-slim-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1

WORKDIR /opt/source
COPY deploy/requirements-serving.txt ./
RUN pip install --no-compile -r requirements-serving.txt

COPY pyproject.toml README.md LICENSE ./
COPY usm usm
# Only the modules that answering imports are compiled, since the server cannot write its own.
RUN pip install --no-compile --no-deps . \
    && usm solve starter "Bo has 9 plums and sells 6. How many are left?" \
    && python -c "import sympy, usm.serving.app, usm.serving.listening"

RUN useradd --create-home --uid 1000 usm
USER 1000
WORKDIR /home/usm
EXPOSE 8000
HEALTHCHECK --start-period=10s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["usm", "serve", "/model", "--host", "0.0.0.0"]

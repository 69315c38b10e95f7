# usm, its dependencies and spaCy's pipelines, for every node of a cluster. See docs/deploy.md.
# From the repository's root:  docker build -f deploy/Dockerfile -t IMAGE .
# torch's wheel brings its own CUDA libraries, so the base needs none. The host supplies the driver.
FROM python:3.11-bookworm

ENV PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    MLFLOW_DISABLE_TELEMETRY=true \
    HF_HUB_DISABLE_TELEMETRY=1

# The dependencies first, so that a change to usm rebuilds only a small layer.
WORKDIR /opt/source
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && pip install -c constraints.txt -r requirements.txt
RUN python -m spacy download en_core_web_sm && python -m spacy download zh_core_web_sm

COPY README.md LICENSE ./
COPY usm usm
RUN pip install --no-deps . && pip check

RUN useradd --create-home --uid 1000 usm
USER 1000
WORKDIR /home/usm
COPY --chown=1000 tune_configs tune_configs
COPY --chown=1000 jobs jobs
CMD ["usm", "--help"]

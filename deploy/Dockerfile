# From the root of the checkout: docker build -f deploy/Dockerfile -t closeknit:0.1.0 .
FROM python:3.11-slim-bookworm AS build
COPY pyproject.toml setup.py MANIFEST.in constraints.txt README.md /source/
COPY examples /source/examples
COPY closeknit /source/closeknit
RUN python -m venv /opt/closeknit \
 && /opt/closeknit/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim-bookworm
# ibnetdiscover, for `closeknit discover`. tini reaps the search of a worker that was killed.
RUN apt-get update \
 && apt-get install -y --no-install-recommends infiniband-diags tini \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/closeknit /opt/closeknit
ENV PATH=/opt/closeknit/bin:$PATH
USER 65532:65532
ENTRYPOINT ["tini", "-s", "--", "closeknit"]

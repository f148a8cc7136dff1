# From the repository's root: docker build -f deploy/Dockerfile -t trimtab:0.1.0 .
ARG BASE=python:3.11.9-slim

FROM ${BASE} AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY schemas/trimtab_schemas schemas/trimtab_schemas
COPY services/trimtab services/trimtab
RUN python -m venv --without-pip /opt/trimtab \
    && python -m pip --python /opt/trimtab/bin/python install --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
COPY --from=build /opt/trimtab /opt/trimtab
ENV PATH=/opt/trimtab/bin:$PATH PYTHONUNBUFFERED=1 HOME=/tmp
WORKDIR /tmp
USER 10001:10001
ENTRYPOINT ["trimtab"]
CMD ["--help"]

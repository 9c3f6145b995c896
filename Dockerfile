# Any Debian-based image with Python 3.11 or later, for amd64 or arm64.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS starter
RUN command -v cc || (apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev)
COPY webhook/inpod/starter /src
RUN mkdir /programs && sh /src/build /programs/hwadmit-starter -static -s && ln -s hwadmit-starter /programs/hwadmit-probe

# All that the containers which we add to pods need: docker build --target injected
FROM scratch AS injected
COPY --from=starter /programs /usr/local/bin
ENV PATH=/usr/local/bin
USER 65532:65532

FROM ${BASE_IMAGE} AS packages
COPY requirements/runtime.txt /src/
RUN python3 -m venv /opt/hwadmit && /opt/hwadmit/bin/pip install --no-cache-dir -r /src/runtime.txt
COPY pyproject.toml README.md /src/
COPY webhook /src/webhook
RUN /opt/hwadmit/bin/pip install --no-cache-dir --no-deps /src \
    && /opt/hwadmit/bin/pip uninstall -y pip setuptools \
    && mkdir /links && ln -s /opt/hwadmit/bin/cpu-device-webhook /links/

FROM ${BASE_IMAGE} AS server
COPY --from=packages /opt/hwadmit /opt/hwadmit
COPY --from=packages /links /
COPY --from=starter /programs /usr/local/bin
ENV PATH=/opt/hwadmit/bin:/usr/local/bin:/usr/bin:/bin
# Otherwise glibc keeps each thread's largest buffers for good, which is about 12 MB with 5,000 Nodes.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=131072
USER 65532:65532
EXPOSE 8443
ENTRYPOINT ["hwadmit"]
CMD ["serve", "--host", "0.0.0.0"]

# Any image with Python 3.14 as `python`, and its venv module.
ARG BASE=python:3.14-slim

FROM ${BASE} AS wheel
RUN python -m venv /opt/build && /opt/build/bin/pip install --no-cache-dir hatchling
WORKDIR /src
COPY . .
RUN /opt/build/bin/hatchling build --target wheel

FROM ${BASE} AS steadypod
# USER answers getpass.getuser() under a uid that has no account, such as those OpenShift assigns.
ENV PATH=/opt/steadypod/bin:$PATH PYTHONUNBUFFERED=1 USER=steadypod
ENTRYPOINT ["steadypod"]

# A read-only root cannot cache byte code, so all of it is compiled here: pip does that for what it
# installs, but slim images ship the standard library without.
COPY requirements/runtime.txt /opt/requirements.txt
RUN python -m compileall -q -x /test "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
    && python -m venv /opt/steadypod \
    && /opt/steadypod/bin/pip install --no-cache-dir --require-hashes --no-deps -r /opt/requirements.txt

COPY --from=wheel /src/dist /opt/dist
RUN pip install --no-cache-dir --no-index --no-deps /opt/dist/*.whl
USER 65532:65532

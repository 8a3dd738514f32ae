# The workloads that tests disrupt. They share steadypod's base, so that a node unpacks it only once.
ARG BASE=python:3.14-slim

FROM ${BASE} AS pause
USER 65535
ENTRYPOINT ["sleep", "infinity"]

# No shell and no sleep, so that a preStop hook which needs either fails here as it would on distroless.
FROM ${BASE} AS app
RUN openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=app -days 3650 \
        -keyout /key.pem -out /certificate.pem \
    && chmod a+r /key.pem \
    && python -c 'import argparse, pathlib, signal, socket, ssl, threading' \
    && rm /bin/sh /bin/dash /bin/bash /bin/rbash /bin/sleep
COPY app.py /
USER 65532
ENTRYPOINT ["python", "-I", "-S", "-u", "/app.py"]

FROM ${BASE} AS servers
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d \
    && apt-get update \
    && apt-get install --yes --no-install-recommends haproxy nginx python3-grpcio python3-urllib3 \
    && rm -r /var/lib/apt/lists /var/cache/apt

FROM servers AS nginx
COPY nginx.conf /etc/nginx/
USER 65532
ENTRYPOINT ["nginx", "-e", "stderr"]

FROM servers AS router
COPY haproxy.cfg router.py /
USER 65532
ENTRYPOINT ["python", "-I", "-S", "-u", "/router.py"]

FROM servers AS connections
COPY connections.py /
USER 65532
ENTRYPOINT ["/usr/bin/python3", "-I", "-u", "/connections.py"]

FROM servers AS frameworks
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gunicorn nodejs uvicorn \
    && rm -r /var/lib/apt/lists /var/cache/apt \
    && printf '%s\n' 'async def app(scope, receive, send):' \
        '    await send({"type": "http.response.start", "status": 204})' \
        '    await send({"type": "http.response.body"})' >/asgi.py
USER 65532

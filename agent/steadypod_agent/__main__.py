"""`python -m steadypod_agent NAMESPACE`, with the host's network and NET_ADMIN."""

import sys

from steadypod_agent.main import run

_, namespace = sys.argv
run(namespace)

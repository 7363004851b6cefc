"""Serves moto on a free loopback port, prints the port, and exits when standard input closes."""

import gc
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from moto.iam.models import IAMBackend, ManagedPolicy
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

MOTO = DomainDispatcherApplication(create_backend_app)
# moto's backends are not safe under parallel requests.
ONE_AT_A_TIME = threading.Lock()
PARSE_AWS_POLICIES = IAMBackend._init_aws_policies
AWS_POLICIES_BY_REGION: dict[str, list[ManagedPolicy]] = {}


def copy_for(account: str, policy: ManagedPolicy) -> ManagedPolicy:
    copy = object.__new__(type(policy))
    copy.__dict__.update(policy.__dict__, account_id=account, versions=list(policy.versions), tags={})
    return copy


def aws_policies(backend: IAMBackend) -> list[ManagedPolicy]:
    """moto parses all of AWS's managed policies for each new account, which would be most of its work in the tests."""
    if backend.region_name not in AWS_POLICIES_BY_REGION:
        AWS_POLICIES_BY_REGION[backend.region_name] = PARSE_AWS_POLICIES(backend)
    return [copy_for(backend.account_id, policy) for policy in AWS_POLICIES_BY_REGION[backend.region_name]]


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    with ONE_AT_A_TIME:
        return list(MOTO(environ, start_response))


def main() -> None:
    logging.disable(logging.CRITICAL)
    setattr(IAMBackend, "_init_aws_policies", aws_policies)
    # The heap is large and mostly lasts, so frequent collections find little.
    gc.set_threshold(100_000)
    server = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
    os._exit(0)


main()

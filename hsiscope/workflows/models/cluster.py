"""Running folds and predictions on a dask.distributed cluster.

Only cells, labels and models are sent: no id, file name or date.
"""

import ipaddress
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from hsiscope.core.errors import HsiscopeError, InputError

_CONNECT_S, _WORKER_WAIT_S, _POLL_S = 10, 60, 0.5


def require_private(address: str) -> None:
    """Refuse an address that is neither TLS nor this machine. No name is looked up."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        is_whole = bool(parts.hostname and parts.port) and parts.scheme in ("tcp", "tls")
    except ValueError:
        is_whole = False
    if not is_whole or parts.username is not None or parts.query or parts.fragment or parts.path:
        raise InputError(f"Cannot read the cluster address {address!r}. Write tls://HOST:PORT.")
    if parts.scheme != "tls" and not _is_loopback(parts.hostname or ""):
        raise InputError(
            f"{address} is not on this machine, so scans would cross the network unencrypted. "
            "Run the cluster with TLS, and give its tls:// address."
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Cluster:
    """Whatever a lost worker held or was doing is done again by another."""

    def __init__(self, client: Any) -> None:
        self._client = client

    @property
    def workers(self) -> int:
        return len(self._client.nthreads())

    def share(self, value: object) -> Any:
        """Send a value once, to be passed to many tasks."""
        # Unlike scattered data, a task stays with the scheduler, which can make its result again.
        return self._submit(_Parcel.open, _Parcel(value))

    def results[Result](
        self,
        function: Callable[..., Result],
        arguments: Iterable[tuple[Any, ...]],
        on_wait: Callable[[], None],
    ) -> Iterator[tuple[int, Result]]:
        """Each call's place and result, as they finish. Few are under way at once."""
        from distributed import KilledWorker, wait

        waiting, running = enumerate(arguments), dict[Any, int]()
        while True:
            for place, each in islice(waiting, max(2 * self.workers + 1 - len(running), 0)):
                running[self._submit(function, *each)] = place
            if not running:
                return
            on_wait()
            self._require_workers()
            try:
                finished = wait(list(running), _POLL_S, "FIRST_COMPLETED").done
            except TimeoutError:
                continue
            for future in finished:
                try:
                    yield running.pop(future), future.result()
                except (KilledWorker, ImportError) as error:
                    raise HsiscopeError(
                        f"The cluster could not do the work ({type(error).__name__}). Check that "
                        "its workers have enough memory and this release of hsiscope."
                    ) from error

    def _require_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, _WORKER_WAIT_S)
        except TimeoutError as error:
            raise InputError("The cluster has no workers. Start one with `dask worker`.") from error

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        for worker in self._client.nthreads():
            require_private(worker)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False)


class _Parcel:
    """Keeps dask from taking a value apart in search of futures."""

    def __init__(self, value: object) -> None:
        self._value = value

    def open(self) -> object:
        return self._value


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Certificates come from dask's own configuration, under `distributed.comm.tls`."""
    require_private(address)
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "A cluster needs dask. Install hsiscope with its extra [cluster]."
        ) from error
    is_tls = address.lower().startswith("tls://")
    security = distributed.Security(require_encryption=is_tls)
    if is_tls and not (security.tls_ca_file and security.tls_client_cert):  # type: ignore[attr-defined]
        raise InputError(
            "TLS needs certificates. In dask's configuration, set ca-file, client.cert and "
            "client.key under distributed.comm.tls."
        )
    try:
        client = distributed.Client(
            address, timeout=_CONNECT_S, security=security, set_as_default=False
        )
    except OSError as error:
        raise InputError(f"Cannot reach a dask scheduler at {address}: {error}") from error
    with client:
        try:
            with client.as_current():
                yield Cluster(client)
        except distributed.client.FutureCancelledError as error:
            raise HsiscopeError(f"The cluster at {address} was lost. Run it again.") from error

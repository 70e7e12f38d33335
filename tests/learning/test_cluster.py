"""A cluster on loopback. Addresses elsewhere are only parsed: none is resolved or dialled."""

import os
import pickle
import socket

import numpy as np
import pytest
import tifffile

from hsiscope.core.errors import InputError
from hsiscope.workflows.models.cluster import Cluster, connect, require_private
from tests.learning.toy import CUBE_OPTIONS, run

distributed = pytest.importorskip("distributed")

LINEAR = ["--recipe", "lda", "--set", "folds=3", *CUBE_OPTIONS]


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as made:
        yield made


@pytest.fixture
def sent(monkeypatch):
    """The bytes of every task's arguments."""
    record, submit = [], Cluster._submit

    def noting(self, function, *arguments):
        record.append(pickle.dumps(arguments))
        return submit(self, function, *arguments)

    monkeypatch.setattr(Cluster, "_submit", noting)
    return record


def test_folds_survive_a_killed_worker_and_no_id_travels(
    cluster, sent, toy_csv, tmp_path, monkeypatch
):
    results, victim = Cluster.results, cluster.workers[0].pid

    def killing_one(self, *arguments):
        for count, result in enumerate(results(self, *arguments)):
            if count == 0:
                os.kill(victim, 9)
            yield result

    monkeypatch.setattr(Cluster, "results", killing_one)
    address = ["--cluster", cluster.scheduler_address]
    there = run("crossval", toy_csv, "--out", tmp_path / "there", *LINEAR, *address)
    here = run("crossval", toy_csv, "--out", tmp_path / "here", *LINEAR)
    assert cluster.workers[0].pid != victim
    assert [e["auc"] for e in there["patients"]] == pytest.approx(
        [e["auc"] for e in here["patients"]]
    )
    assert sum(map(len, sent)) > 18 * 19 * 40 * 40 * 4
    assert not any(b"marker" in each.lower() for each in sent)


def test_predictions_on_a_cluster_are_those_made_here(cluster, sent, toy_csv, tmp_path):
    model, cubes = tmp_path / "model", sorted(toy_csv.parent.glob("*-margin.npy"))
    run("train", toy_csv, "--out", model, *LINEAR)
    predict = ["predict", *cubes, "--model", model, *CUBE_OPTIONS, "--out"]
    there = run(*predict, tmp_path / "there", "--cluster", cluster.scheduler_address)
    here = run(*predict, tmp_path / "here")
    for pair in zip(there["predictions"], here["predictions"], strict=True):
        np.testing.assert_array_equal(*(tifffile.imread(each["labels"]) for each in pair))
    assert not any(b"marker" in each.lower() for each in sent)


@pytest.mark.parametrize(
    "address", ["tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:1", "tls://lab.invalid:8786"]
)
def test_loopback_and_tls_addresses_pass(address):
    assert require_private(address) is None


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tcp://lab.invalid:8786", "unencrypted"),
        ("192.0.2.1:8786", "unencrypted"),
        ("tcp://127.0.0.1.invalid:8786", "unencrypted"),
        ("tcp://127.0.0.1@lab.invalid:8786", "Cannot read"),
        ("ws://127.0.0.1:8786", "Cannot read"),
        ("localhost", "Cannot read"),
        ("localhost:port", "Cannot read"),
    ],
)
def test_other_addresses_are_refused(address, message):
    with pytest.raises(InputError, match=message):
        require_private(address)


def test_tls_without_certificates_is_refused_before_connecting():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tls://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(InputError, match="needs certificates"), connect(address):
            pass

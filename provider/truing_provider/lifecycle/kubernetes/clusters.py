"""Finds each resource's cluster, and decides what it means when that cannot be reached."""

import contextlib
import os
from collections.abc import Iterator

import attrs

from truing.errors import TruingError
from truing.kube import ApiError, Connection, Forbidden, KubeconfigError, Unauthorized, Unreachable
from truing_provider.lifecycle.declaration import ClusterChoice, Declaration, Recorded
from truing_provider.lifecycle.kubernetes.cluster import Cluster, WrongCluster
from truing_provider.lifecycle.run import Run

KUBECONFIG_OVERRIDE = "TRUING_KUBECONFIG"


class Clusters:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._open: dict[tuple[str | None, str | None], Cluster] = {}

    def chosen(self, choice: ClusterChoice) -> Cluster:
        key = choice.kubeconfig, choice.context
        if key not in self._open:
            self._open[key] = Cluster(Connection.load(choice.kubeconfig, context=choice.context))
        return self._open[key]

    async def recorded(self, recorded: Recorded) -> Cluster:
        """The cluster of a resource that only state describes, as at refresh and delete."""
        choice = recorded.declared.cluster
        if choice.kubeconfig and (override := os.environ.get(KUBECONFIG_OVERRIDE)):
            choice = attrs.evolve(choice, kubeconfig=override)
        cluster = self.chosen(choice)
        await cluster.confirm(recorded.cluster)
        return cluster

    @contextlib.contextmanager
    def if_reachable(self, declared: Declaration) -> Iterator[None]:
        """For planning, which goes on without the cluster and says so."""
        try:
            yield
        except (KubeconfigError, Unreachable, ApiError) as error:
            message = f"it, and others like it, could not be checked against the cluster: {error}"
            if isinstance(error, Forbidden):
                message = "it, and others like it, could not be checked against the cluster: this account may not"
            self._run.warn(declared, message, once_for=declared.cluster)

    @contextlib.contextmanager
    def never_assuming_gone(self, recorded: Recorded) -> Iterator[None]:
        """For refresh and delete. If the block is cut short without an error, the resource is to be forgotten."""
        stored = recorded.declared.cluster.kubeconfig is not None
        override = f"If the kubeconfig in state is out of date, set {KUBECONFIG_OVERRIDE} to a current one. "
        try:
            yield
        except Unauthorized as error:
            advice = override if stored else "Renew the credentials that KUBECONFIG leads to"
            raise TruingError(f"the cluster refused the credentials: {error}. {advice}".rstrip(". ")) from None
        except (KubeconfigError, Unreachable, WrongCluster) as error:
            if_gone = f"{override if stored else ''}If its cluster is gone for good"
            self._run.drop_unreachable(recorded.declared, error, if_gone)

    async def close(self) -> None:
        for cluster in self._open.values():
            await cluster.close()

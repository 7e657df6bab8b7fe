"""The models that a process keeps open: one with weights here, and any behind endpoints."""

import gc
from collections.abc import Mapping

from anchorscope.engine.endpoints.config import Endpoint, endpoint_of
from anchorscope.engine.protocols import Judge, Model, ModelSpec


class Keeper:
    def __init__(self, endpoints: Mapping[str, Endpoint]) -> None:
        self.endpoints = endpoints
        self.local: Model | None = None
        self._remote: dict[str | None, Model] = {}
        self._judges: dict[str | None, Judge] = {}

    def holds(self, spec: ModelSpec) -> bool:
        model = self._remote.get(spec.name) or self.local
        if model is None or model.name != spec.name or spec.revision not in (None, model.revision):
            return False
        return spec.precision is None or model.precision in (None, spec.precision)

    def model(self, spec: ModelSpec) -> Model:
        if endpoint := endpoint_of(spec.name, self.endpoints):
            from anchorscope.engine.endpoints.model import EndpointModel  # Loads transformers.

            if not self.holds(spec):
                self._remote[spec.name] = EndpointModel(spec, endpoint)
            return self._remote[spec.name]
        if self.local is None or not self.holds(spec):
            self.local = None
            gc.collect()  # The old weights go before the new ones come.
            self.local = self._load(spec)
        return self.local

    def judge(self, spec: ModelSpec) -> Judge:
        from anchorscope.engine.endpoints.client import Client
        from anchorscope.engine.judges import ChatJudge, LocalJudge

        if not (endpoint := endpoint_of(spec.name, self.endpoints)):
            return LocalJudge(self.model(spec))
        if spec.name not in self._judges:
            self._judges[spec.name] = ChatJudge(Client(spec.name or "", endpoint))
        return self._judges[spec.name]

    def drop_all(self) -> None:
        self.local, self._remote, self._judges = None, {}, {}

    def _load(self, spec: ModelSpec) -> Model:
        from anchorscope.engine.local import LocalModel  # Loads torch.

        return LocalModel(spec)

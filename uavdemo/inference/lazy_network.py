"""A network that is built only when it is needed: importing torch takes seconds."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from uavdemo.inference.fingerprint import module_digest
from uavdemo.inference.model_cache import ModelCache


class LazyNetwork:
    def __init__(self, build: Callable[[], Any], digest: str | None, private: bool = False) -> None:
        """`digest` stands for its layers and weights, if anything does."""
        self._build, self.digest, self._private = build, digest, private

    @classmethod
    def of(cls, network: Any) -> "LazyNetwork":
        return network if isinstance(network, cls) else cls(lambda: network, module_digest(network))

    def cache(self, *settings: object) -> ModelCache:
        """It keeps nothing of a network that is private, or has no digest."""
        return ModelCache(None if self._private else self.digest, *settings)

    @cached_property
    def module(self) -> Any:
        return self._build()

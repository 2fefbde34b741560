"""A network that is built only when it is needed: importing torch takes seconds."""

from collections.abc import Callable
from functools import cache
from typing import Any

from uavdemo.inference.fingerprint import module_digest
from uavdemo.inference.model_cache import ModelCache


class LazyNetwork:
    def __init__(self, build: Callable[[], Any], digest: str | None, private: bool = False) -> None:
        """`digest` stands for its layers and weights, if anything does."""
        self._build, self.digest, self._private = cache(build), digest, private

    @classmethod
    def of(cls, network: Any) -> "LazyNetwork":
        return network if isinstance(network, cls) else cls(lambda: network, module_digest(network))

    def cache(self, *settings: object) -> ModelCache:
        """It keeps nothing of a network that is private, or has no digest."""
        return ModelCache(None if self._private else self.digest, *settings)

    @property
    def module(self) -> Any:
        """Python 3.11's `cached_property` would make every model wait for any one."""
        return self._build()

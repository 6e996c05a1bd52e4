"""The contract's methods as calls with named, typed parameters."""

import functools
import inspect
from dataclasses import dataclass
from typing import Any, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError, create_model

from tck_adapters.contract.adapter import Description
from tck_adapters.contract.base import Frozen, facets, facets_of, methods_of
from tck_adapters.errors import AdapterError, Unsupported


@dataclass(frozen=True)
class Call:
    name: str
    signature: inspect.Signature
    params: type[BaseModel]
    result: TypeAdapter[Any]

    def bind(self, *args: object, **kwargs: object) -> dict[str, Any]:
        bound = self.signature.bind(None, *args, **kwargs)
        bound.apply_defaults()
        return dict(list(bound.arguments.items())[1:])

    def invoke(self, adapter: object, arguments: dict[str, Any]) -> Any:
        """Call a Python adapter, and check its answer against the contract."""
        method = getattr(adapter, self.name, None)
        if method is None:
            if self.name == "close":
                return None
            raise Unsupported(f"the adapter has no `{self.name}`")
        answer = method(*arguments.values())
        if isinstance(answer, Description):
            answer = answer.model_copy(update={"facets": answer.facets or facets_of(adapter)})
        try:
            return self.result.validate_python(answer)
        except ValidationError as error:
            raise self.breach(error) from error

    def breach(self, error: ValidationError) -> AdapterError:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the answer"
        return AdapterError(
            f"the answer to `{self.name}` breaks the schema: {where}: {first['msg']}"
        )


@functools.cache
def call_named(name: str) -> Call:
    for protocol in facets().values():
        if name in methods_of(protocol):
            function = getattr(protocol, name)
            hints = get_type_hints(function, include_extras=True)
            signature = inspect.signature(function)
            fields: dict[str, Any] = {
                p.name: (hints[p.name], ... if p.default is p.empty else p.default)
                for p in list(signature.parameters.values())[1:]
            }
            params = create_model(f"{name}_params", __base__=Frozen, **fields)
            return Call(name, signature, params, TypeAdapter(hints["return"]))
    raise AttributeError(f"the contract has no method `{name}`")

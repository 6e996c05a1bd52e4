"""What a user can set under `options`."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from tck_adapters import Refused, Target
from tck_adapters.backends.docker.image import IMAGE


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    image: str = IMAGE
    mounts: tuple[str, ...] = ()
    """Folders of the engine's machine, which a job sees at the same path."""
    labels: dict[str, str] = Field(default_factory=dict)
    stop_after_s: int = Field(default=2, ge=0)
    """From SIGTERM to SIGKILL."""

    @field_validator("mounts", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @classmethod
    def of(cls, target: Target) -> Self:
        try:
            return cls.model_validate(target.options)
        except ValidationError as error:
            first = error.errors()[0]
            raise Refused(f"the option `{first['loc'][0]}`: {first['msg']}") from error

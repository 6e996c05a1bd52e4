"""A job in a container: a remote owner whose life does not depend on its driver."""

from tck_adapters.backend import Backend

BACKENDS = (
    Backend(
        name="docker",
        summary="a shell job in a container, on an engine that the kit starts or you name",
        adapter=f"{__name__}.adapter:Docker",
        service=f"{__name__}.engine:serve",
    ),
)

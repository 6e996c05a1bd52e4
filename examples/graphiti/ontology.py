"""The three arguments that Graphiti takes for an ontology."""

from datetime import datetime

from pydantic import BaseModel


class Customer(BaseModel):
    """Someone who buys from the shop."""

    tier: str | None = None


class Product(BaseModel):
    """Something that the shop sells."""

    price: float


class Bought(BaseModel):
    """A purchase."""

    paid_at: datetime


class Mentions(BaseModel):
    """Anything that names anything else."""


ONTOLOGY = {
    "entity_types": {"Customer": Customer, "Product": Product},
    "edge_types": {"BOUGHT": Bought, "MENTIONS": Mentions},
    "edge_type_map": {("Customer", "Product"): ["BOUGHT"], ("Entity", "Entity"): ["MENTIONS"]},
}

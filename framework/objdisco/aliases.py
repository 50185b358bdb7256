"""Type aliases. The annotated ones bound a component's parameters, and are checked when it is used."""

from typing import Annotated, Any

from msgspec import Meta
from numpy.typing import NDArray

Array = NDArray[Any]

PositiveInt = Annotated[int, Meta(ge=1)]
NonNegativeInt = Annotated[int, Meta(ge=0)]
PositiveFloat = Annotated[float, Meta(gt=0)]
NonNegativeFloat = Annotated[float, Meta(ge=0)]
Fraction = Annotated[float, Meta(ge=0, le=1)]

"""Type aliases. The annotated ones bound a component's parameters, and are checked when it is used."""

import copyreg
import functools
from typing import Annotated, Any

from msgspec import Meta
from numpy.typing import NDArray

Array = NDArray[Any]

PositiveInt = Annotated[int, Meta(ge=1)]
NonNegativeInt = Annotated[int, Meta(ge=0)]
PositiveFloat = Annotated[float, Meta(gt=0)]
NonNegativeFloat = Annotated[float, Meta(ge=0)]
Fraction = Annotated[float, Meta(ge=0, le=1)]


def _reduce_bounds(bounds: Meta) -> tuple[Any, ...]:
    given = {name: value for name, value, *_ in bounds.__rich_repr__()}
    return functools.partial(Meta, **given), ()


# A class from a local file or a notebook goes to the workers whole, with its annotations.
copyreg.pickle(Meta, _reduce_bounds)

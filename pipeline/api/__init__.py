"""The Python interface. `steelyard` exports its public names."""

from .result import Result as Result

"""The version of Steelyard."""

VERSION = "0.3.0"

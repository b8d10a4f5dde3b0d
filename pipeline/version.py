"""The version of Steelyard."""

VERSION = "0.4.0"

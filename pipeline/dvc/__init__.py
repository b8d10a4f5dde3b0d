"""The DVC interface: the stages, their files, and `steelyard init`."""

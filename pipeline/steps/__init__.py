"""The steps that the stages, the command line and the Python API share."""

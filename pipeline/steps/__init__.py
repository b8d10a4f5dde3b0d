"""The steps of the pipeline, which DVC, the command line and Python all share."""

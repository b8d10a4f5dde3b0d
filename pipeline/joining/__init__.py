"""`steelyard init`: add the stages to a repository that has its own files."""

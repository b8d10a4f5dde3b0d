"""`steelyard init`: add the stages to a repository that has files of its own."""

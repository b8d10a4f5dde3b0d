"""The release: the folder that training reads. Write it, verify it, and transform new rows by it."""

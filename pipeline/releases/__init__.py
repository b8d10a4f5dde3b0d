"""The release, which is the folder that training reads: write it, verify it, and apply it to new rows."""

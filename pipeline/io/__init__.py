"""Read and write tables in files, as people really save them."""

"""A kernel over given rows: the only thing that the kernel solver sees."""

"""`TableEncoder`: from any data frame to a scaled matrix. It needs no optional package."""

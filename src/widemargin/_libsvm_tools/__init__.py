"""LIBSVM's three commands, with its flags, files and output lines."""

"""Model files: a zip of JSON and arrays that runs no code when it is loaded."""

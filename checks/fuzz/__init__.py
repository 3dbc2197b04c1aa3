"""Coverage-guided fuzzing of the readers: `python -m checks.fuzz --help`.

Each reader has a module with `seeds()`, which returns some inputs to start from, and
`check(data)`, which raises unless the reader gives something usable or its own clear error.
It returns whether the input was usable.
"""

READERS = (
    *("svmlight", "libsvm_model", "ranges", "libsvm_commands"),
    *("model_file", "model_archive"),
    *("table", "cells", "string_lists", "train_flags"),
)

"""What the machine offers: vector instructions, threads and memory."""

import os

from widemargin import _native


def _choose_instruction_set() -> str:
    supported = _native.instruction_sets()
    name = os.environ.get("WIDEMARGIN_ISA", "").strip().lower() or supported[-1]
    if name not in supported:
        raise ImportError(
            f"WIDEMARGIN_ISA={name} is not available on this processor. "
            f"Unset it, or choose one of: {', '.join(supported)}."
        )
    _native.use_instruction_set(name)
    return name


INSTRUCTION_SET = _choose_instruction_set()

"""Why a model cannot be saved or loaded. `save` and `load` add the file's name."""


class Unreadable(Exception):
    """The message continues a sentence that starts with the file's name."""


class Inconsistent(Exception):
    """The message is a clause that names the part at fault."""


def need(condition: object, fault: str) -> None:
    if not condition:
        raise Inconsistent(fault)

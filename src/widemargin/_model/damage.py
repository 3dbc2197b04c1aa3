"""The error for a stored model whose parts contradict each other."""


class DamagedModelError(ValueError):
    """`fault` is a clause, so that a caller that knows the file can say it in its own sentence."""

    def __init__(self, fault: str) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return f"The stored model is damaged: {self.fault}."

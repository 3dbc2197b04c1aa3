"""Regression at C = infinity: the flattest function that keeps every row inside the tube."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.formulations import Tube
from widemargin._formulations.quadratic import target_unit
from widemargin._formulations.task import Part, Settings, Task
from widemargin._gram.gram import Gram
from widemargin._types import Floats

# The factors on the natural size of a coefficient that are tried as bounds. Past the last one,
# float64 could not tell a solution from rounding.
_BOUNDS = 10.0 ** np.arange(2, 13, 2)


@dataclass(frozen=True)
class HardTube:
    """Raises C until no coefficient is at its bound; a larger C then changes nothing."""

    tube: Tube

    @property
    def moves_with_the_origin(self) -> bool:
        return self.tube.moves_with_the_origin

    def check(self, task: Task) -> None:
        return

    def fit(
        self,
        task: Task,
        gram: Gram,
        settings: Settings,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        task = replace(task, weights=np.sign(task.weights))
        size = target_unit(task) / (float(np.abs(gram.diagonal()[task.rows]).mean()) or 1.0)
        for bound in size * _BOUNDS:
            part = replace(self.tube, C=bound).fit(task, gram, settings, guess)
            halted = part.certificate.status in ("max_iter", "max_time", "stopped")
            if halted or np.abs(part.coefficients).max() < bound:
                return part
            guess = part.coefficients
        worst = np.argmax(np.abs(part.scores - task.targets) * task.weights)
        raise ValueError(
            f"C=inf needs every row within epsilon={self.tube.epsilon:g} of the function; under "
            f"this kernel none was found: row {task.rows[worst]} stays "
            f"{abs(part.scores - task.targets)[worst]:.3g} away. Use a finite C or a wider epsilon."
        )

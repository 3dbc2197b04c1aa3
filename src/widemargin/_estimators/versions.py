"""The version of an estimator's stored state, and the way from each older version to the next.

A name in the state belongs to the format, not to the code: `_fitted_state` and `_restore` can map
it to whatever the attribute is called now. To change what is stored, or what it means, raise
`STATE_VERSION`, add a step to `UPGRADES`, and write the new version's fixtures with
``python -m tests.io.store.zoo``. Pickles and model files both come through here.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

State: TypeAlias = dict[str, Any]

STATE_VERSION = 2

# UPGRADES[n](kind, state) turns the state of an estimator of class `kind` from version n to n + 1.
UPGRADES: Mapping[int, Callable[[type, State], State]] = {
    # Version 2 only adds: an encoder may have lists, and categories that differ in letter case;
    # an estimator with `partial_fit` may have the "stream" from which that goes on.
    1: lambda kind, state: state,
}


def upgraded(kind: type, state: State) -> State:
    """Return a state of any version up to the present one as the present one has it."""
    if state["version"] > STATE_VERSION:
        raise ValueError(
            f"This {kind.__name__} was stored in format {state['version']}, and this "
            f"widemargin reads formats up to {STATE_VERSION}. Upgrade widemargin."
        )
    for version in range(state["version"], STATE_VERSION):
        state = UPGRADES[version](kind, state) | {"version": version + 1}
    return state

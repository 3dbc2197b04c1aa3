"""scikit-learn's callbacks, which it has had since 1.9. With an older one, fits go without."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_callback = import_module("sklearn.callback") if find_spec("sklearn.callback") else None

CallbackSupportMixin: Any = getattr(_callback, "CallbackSupportMixin", type("_NoCallbacks", (), {}))
with_callbacks: Any = getattr(_callback, "with_callbacks", lambda fit: fit)


@contextmanager
def fit_task(estimator: Any, X: Any, y: Any) -> Iterator[Callable[[], bool] | None]:
    """Tell the callbacks of a fit. If there are any, yield the call that reports a round of it.

    That call returns whether to stop.
    """
    if _callback is None:
        yield None
        return
    context = estimator._init_callback_context(max_subtasks=None)

    def report_round() -> bool:
        task = context.subcontext(task_name="round")
        task.call_on_fit_task_begin(estimator=estimator)
        return bool(task.call_on_fit_task_end(estimator=estimator))

    context.call_on_fit_task_begin(estimator=estimator, X=X, y=y)
    yield report_round if getattr(estimator, "_skl_callbacks", None) else None
    context.call_on_fit_task_end(estimator=estimator, X=X, y=y, reconstruction_attributes={})

"""Which metadata a search passes to its splitter, its scorer and its transformer.

Weights go to whatever takes them, and groups to the splitter. With scikit-learn's metadata routing
on, each may also decline those, take them under another name, or ask for more.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

# The method of each part that a fit calls, and what it gets unless it says otherwise.
_PARTS = {
    "splitter": ("split", "groups"),
    "scorer": ("score", "sample_weight"),
    "transformer": ("fit_transform", "sample_weight"),
}


@dataclass(frozen=True)
class Routed:
    """Keyword arguments for all the rows. `config` is scikit-learn's, which new threads lack."""

    splitter: dict[str, Any]
    scorer: dict[str, Any]
    transformer: dict[str, Any]
    config: dict[str, Any]


def router(search: Any, *names: str) -> Any:
    """Return the router to the named parts of a search, or to all that it has."""
    found = MetadataRouter(owner=type(search).__name__)
    for name, part in _parts(search).items():
        if name in (names or _PARTS):
            calls = MethodMapping().add(caller="fit", callee=_PARTS[name][0])
            if name == "scorer":
                calls.add(caller="score", callee="score")
            found.add(**{name: part}, method_mapping=calls)
    return found


def route(search: Any, method: str, metadata: Mapping[str, Any]) -> Routed:
    """Share out the metadata that were passed to a method of the search."""
    given = {name: value for name, value in metadata.items() if value is not None}
    config, parts, used = get_config(), _parts(search), {"sample_weight", "groups"}
    is_on, shares = config["enable_metadata_routing"], {}
    for name, (callee, usual) in _PARTS.items():
        part, share = parts.get(name), {}
        if usual in given and (name != "transformer" or _takes_weights(part)):
            share = {usual: given[usual]}
        if is_on and part is not None:
            share = share if _own_requests(part, callee).get(usual) is None else {}
            own = router(search, name)
            asked = {key: given[key] for key in own.consumes(method, given)}
            share |= process_routing(own, method, **asked)[name][callee] if asked else {}
            used |= set(asked)
        shares[name] = share
    if unused := sorted(set(given) - used):
        raise TypeError(
            f"{type(search).__name__}.{method} got {unused}, which neither its splitter, its "
            "scorer nor its transformer has requested. That needs a set_*_request, and "
            "sklearn.set_config(enable_metadata_routing=True)."
        )
    return Routed(**shares, config=config)


def _parts(search: Any) -> dict[str, Any]:
    scoring = search.scoring
    parts = {
        "splitter": None if isinstance(search.cv, str) else search.cv,
        "scorer": None if scoring is None else check_scoring(search._estimator(), scoring),
        "transformer": getattr(search, "transformer", None),
    }
    return {name: part for name, part in parts.items() if part is not None}


def _own_requests(part: Any, method: str) -> dict[str, Any]:
    found = get_routing_for_object(part)
    if isinstance(found, MetadataRouter):  # as scalers are from scikit-learn 1.10 on
        found = getattr(dict(found).get("$self_request"), "router", None)
    return dict(getattr(getattr(found, method, None), "requests", {}))


def _takes_weights(transformer: Any) -> bool:
    return transformer is not None and has_fit_parameter(transformer, "sample_weight")

"""`metric(filters) operator value`, as in `p99(step=order) < 200ms`."""

import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from loadproof.language.problems import no_such
from loadproof.language.units import Unit, parse_figure, parse_seconds, parse_signed_share

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_SHAPE = re.compile(
    r"""(?P<metric>[A-Za-z_][\w.]*+)\s*+
        (?:\((?P<filters>(?:"[^"]*+"|'[^']*+'|[^()"'])*+)\))?\s*+
        (?P<operator>[<>=!]++)\s*+
        (?P<value>.+)""",
    re.VERBOSE,
)
_FILTER = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s,"']+))[\s,]*""")
CUSTOM = "custom."  # In a table of metrics, it stands for all of a plan's own. A limit's unit is then as written.
SUMMARY = r"mean|min|max|sum|count|p[1-9][0-9]?(?:\.[0-9]{1,4})?"
_PERCENTILE = re.compile(r"(\w*?p)([0-9]{1,2}(?:\.[0-9]{1,4})?)")


@dataclass(frozen=True)
class Metric:
    """A figure that criteria can name. One declared as `p99` stands for every percentile."""

    unit: Unit
    filters: tuple[str, ...] = ()
    may_be_share: bool = False  # A count of requests, which can also be limited in %.
    is_signed: bool = False  # A share that can be negative, such as a change.


@dataclass(frozen=True)
class Criterion:
    text: str
    metric: str
    filters: Mapping[str, str]
    operator: str
    limit: float
    unit: Unit
    for_seconds: float | None = None

    def holds(self, value: float) -> bool:
        return _OPERATORS[self.operator](value, self.limit)

    @property
    def family(self) -> str:
        """Its key in a table of metrics, unless it is a percentile."""
        return CUSTOM if self.metric.startswith(CUSTOM) else self.metric

    @property
    def is_ceiling(self) -> bool:
        return self.operator in ("<", "<=")


def quantile_of(metric: str) -> float | None:
    """0.999 for `p99.9`; nothing for a metric that is no percentile."""
    match = _PERCENTILE.fullmatch(metric)
    return round(float(match[2]) / 100, 6) if match and float(match[2]) else None


def custom_parts(metric: str) -> tuple[str, str]:
    """The name and the summary, if there is one, in `custom.lag.p95`."""
    name, _, summary = metric.removeprefix(CUSTOM).partition(".")
    return name, summary


def parse_criterion(text: str, metrics: Mapping[str, Metric]) -> Criterion:
    text = text.strip()
    shape = _SHAPE.fullmatch(re.sub(r"^(\w*p)\(\s*([0-9.]+)\s*\)", r"\1\2", text))
    if not shape:
        raise ValueError(
            f'"{text[:80]}" is not a criterion. Write metric(filters) operator value, '
            'such as "p99(step=order) < 200ms" or "errors < 1%".'
        )
    name, sign = shape["metric"], shape["operator"]
    metric = metrics.get(_PERCENTILE.sub(r"\g<1>99", name) if quantile_of(name) else name)
    if name.startswith(CUSTOM) and CUSTOM in metrics:
        metric = _custom_metric(name, shape["value"].partition(" for ")[0])
    if metric is None:
        raise ValueError(no_such("metric", name, [each for each in metrics if each != CUSTOM]))
    if sign not in _OPERATORS:
        raise ValueError(f'"{sign}" is not an operator. Use one of {" ".join(_OPERATORS)}.')
    if metric.unit == "ms" and sign in ("==", "!="):
        raise ValueError(f"a measured time is never exact, so {sign} cannot judge it. Use < or >.")
    if metric.is_signed and sign in ("==", "!="):
        raise ValueError(f"a measured change is never exact, so {sign} cannot judge it. Use < or >.")
    value, _, span = shape["value"].partition(" for ")
    unit: Unit = "fraction" if metric.may_be_share and value.strip().endswith("%") else metric.unit
    return Criterion(
        text=text,
        metric=name,
        filters=_parse_filters(shape["filters"] or "", name, metric),
        operator=sign,
        limit=parse_signed_share(value) if metric.is_signed else parse_figure(value, unit),
        unit=unit,
        for_seconds=parse_seconds(span) if span else None,
    )


def steps_named(text: str) -> list[str]:
    """By the filters of a criterion, whichever its metric."""
    return ["".join(values) for name, *values in _FILTER.findall(text.rpartition(")")[0]) if name == "step"]


def _custom_metric(name: str, limit: str) -> Metric:
    summary = custom_parts(name)[1]
    if summary and not re.fullmatch(SUMMARY, summary):
        raise ValueError(f'"{summary}" is not a summary. Use mean, min, max, sum, count, or one like p95.')
    for unit in ("count", "fraction", "/s", "bytes", "ms"):
        with suppress(ValueError):
            parse_figure(limit, unit)
            return Metric(unit)
    raise ValueError(f'"{limit[:80]}" is not a limit. Write it in the unit of the metric, like 100, 200ms or 5%.')


def _parse_filters(text: str, name: str, metric: Metric) -> dict[str, str]:
    filters: dict[str, str] = {}
    rest = text.strip()
    while rest:
        match = _FILTER.match(rest)
        if not match:
            raise ValueError(f'"{rest[:80]}" is not a filter. Write step=order, or step="GET /orders".')
        key = match[1]
        if not metric.filters:
            raise ValueError(f"{name} takes no filters. Remove ({text}).")
        if key not in metric.filters:
            raise ValueError(f"for {name}, {no_such('filter', key, metric.filters)}")
        if key in filters:
            raise ValueError(f"{key} is given twice. Write one criterion for each {key}.")
        filters[key] = match[2] or match[3] or match[4] or ""
        rest = rest[match.end() :]
    return filters

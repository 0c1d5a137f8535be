"""From a list of metrics in a config to specs, each with its identity and signature."""

from collections.abc import Callable, Sequence

from murkbench.errors import MurkbenchError, located, unknown
from murkbench.metrics.base import Metric, MetricSpec
from murkbench.metrics.tokenizers import LABELS, check_tokenizer
from murkbench.settings import Settings, named_entries, validate
from murkbench.store.resolver import Resolver

Chosen = dict[type[Metric], tuple[list[str], Settings]]


def choose_metrics(written: object, available: Sequence[type[Metric]]) -> Chosen:
    """A metric's name asks for all its outputs; an output's name, such as `bleu_4`, for that one."""
    by_name = {name: metric for metric in available for name in (metric.name, *metric.outputs)}
    chosen: Chosen = {}
    for name, options in named_entries(written):
        if name not in by_name:
            raise unknown("metric", name, by_name)
        metric = by_name[name]
        with located(name):
            settings = validate(metric.Options, options or {})
            earlier, earlier_settings = chosen.get(metric, ([], settings))
            if settings != earlier_settings:
                raise MurkbenchError(f"it is computed with {', '.join(earlier)}, so it needs the same options")
        outputs = [output for output in metric.outputs if name in (metric.name, output) or output in earlier]
        chosen[metric] = outputs, settings
    if not chosen:
        raise MurkbenchError("list at least one metric")
    return chosen


def resolve_metrics(chosen: Chosen, resolver: Resolver, tokenizer: Callable[[], str]) -> list[MetricSpec]:
    specs = []
    for metric, (outputs, settings) in chosen.items():
        options = settings.model_dump()
        with located(metric.name):
            checkpoints, shown = metric.resolve(options, resolver)
        tokenizer_name = tokenizer() if metric.tokenized else None
        shown = {
            "def": metric.definition,
            **({"tok": LABELS[tokenizer_name]} if tokenizer_name else {}),
            **shown,
        }
        shown["v"] = str(metric.version)
        identity = shown | {name: checkpoint.identity for name, checkpoint in checkpoints.items()}
        labels = shown | {name: checkpoint.label for name, checkpoint in checkpoints.items()}
        signature = "|".join(f"{name}:{value}" for name, value in labels.items())
        specs.append(MetricSpec(metric.name, outputs, options, identity, signature, tokenizer_name, checkpoints))
    return specs


def preflight(metric: type[Metric], spec: MetricSpec) -> None:
    metric.preflight(spec)
    if spec.tokenizer:
        check_tokenizer(spec.tokenizer)

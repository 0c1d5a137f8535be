"""The config's `analysis` section. None of it costs a request or a rescoring."""

from typing import Annotated

from pydantic import Field

from murkbench.settings import Integer, Number, Settings


class AnalysisOptions(Settings):
    # What mCE is relative to; by default the first model.
    reference_model: str | None = None
    # A model has broken once it has lost this share of its clean score.
    breaking_share: Annotated[Number, Field(gt=0, le=1)] = 0.25
    resamples: Annotated[Integer, Field(ge=200, le=20_000)] = 1000
    # For each task, the metric that the report's findings and examples go by.
    lead_metrics: dict[str, str] = {}

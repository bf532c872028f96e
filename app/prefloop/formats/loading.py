"""Files as bundles to export, fitted where the export needs that."""

import numpy as np

from prefloop.formats.bundles import Bundle, ResponseResult
from prefloop.formats.collection import OnProgress, Paths, collect
from prefloop.formats.dataset import Dataset, dataset_of
from prefloop.formats.options import ExportOptions, ReadOptions

DEFAULT_BETA = 1.0


def load_bundles(
    paths: Paths,
    reading: ReadOptions,
    writing: ExportOptions,
    on_progress: OnProgress | None = None,
) -> list[Bundle]:
    collection = collect(paths, reading, on_progress)
    results = _results(dataset_of(collection), writing) if writing.needs_fit else None
    bundles = [
        Bundle(record.model_copy(update={"responses": []}), [], None if results is None else [])
        for record in collection.prompts
    ]
    for number, response in enumerate(collection.responses):
        bundle = bundles[response.prompt]
        bundle.prompt.responses.append(response.record)
        if results and bundle.results is not None:
            bundle.results.append(results[number])
    for judgement in collection.judgements:
        bundles[judgement.prompt].judgements.append(judgement.record)
    return bundles


def _results(dataset: Dataset, options: ExportOptions) -> list[ResponseResult]:
    # Most conversions need no fit, and start sooner without its libraries.
    from prefloop.learning.features import build_features
    from prefloop.learning.fit import fit_rewards
    from prefloop.learning.policies import probabilities

    corpus, observations = dataset.corpus, dataset.observations
    if not dataset.response_ids:
        return []
    if options.criterion:
        observations = {options.criterion: observations.get(options.criterion, [])}
    fit = fit_rewards(build_features(corpus), observations)
    beta = options.beta or DEFAULT_BETA
    policies = [
        probabilities(reward, corpus.reference, corpus.prompt, beta)
        for reward in (fit.reward, fit.implied_reward)
    ]
    table = np.column_stack([fit.reward, fit.sd, *policies])
    return [ResponseResult(*row) for row in table.tolist()]

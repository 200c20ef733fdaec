"""Writes the table of models, and the request schemas that the scripted model checks."""

import json
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from anthropic.types.message_create_params import MessageCreateParams
from genai_prices.data import providers
from openai.types.chat.completion_create_params import CompletionCreateParams
from openai.types.responses.response_create_params import ResponseCreateParams
from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

PROVIDERS = "anthropic openai openrouter deepseek google groq mistral moonshotai x-ai zai".split()
PRICES = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok"]
REQUESTS = {
    "messages": MessageCreateParams,
    "responses": ResponseCreateParams,
    "chat": CompletionCreateParams,
}


def exact_names(match: Any) -> Iterator[str]:
    """A prefix would also give a dearer model the price of a cheaper one."""
    if hasattr(match, "equals"):
        yield match.equals
    for clause in getattr(match, "or_", []):
        yield from exact_names(clause)


def prices_now(prices: Any) -> Any:
    """Of those that depend on the date, the newest; by the time of day, the dearest."""
    if not isinstance(prices, list):
        return prices
    dated = [it for it in prices if hasattr(it.constraint, "start_date")]
    later = prices[prices.index(dated[-1]) :] if dated else prices
    return max((it.prices for it in later), key=lambda it: base(it.output_mtok) or 0)


def base(price: Any) -> Any:
    return getattr(price, "base", price)


def row(model: Any) -> list[Any]:
    prices = [getattr(prices_now(model.prices), name, None) for name in PRICES]
    tiers = [getattr(price, "tiers", []) for price in prices]
    cells = [model.context_window, *map(base, prices)]
    if any(tiers):
        cells.append(min(tier.start for some in tiers for tier in some))
        cells += [some[-1].price if some else price for some, price in zip(tiers, prices)]
    return cells


def table() -> Iterator[str]:
    version = distribution("genai-prices").version
    yield f"# From genai-prices {version} by Pydantic (MIT). `cargo xtask vendor-data` writes it."
    yield "# Provider, names, context, and dollars a million tokens: input, output, cache read,"
    yield "# cache write. Then, for some, a size of input and the four prices above that size."
    for provider in (it for it in providers if it.id in PROVIDERS):
        for model in provider.models:
            cells = row(model)
            if cells[1] is not None and cells[2] is not None:
                names = " ".join(sorted({model.id, *exact_names(model.match)})).lower()
                texts = ["" if cell is None else str(cell) for cell in cells]
                yield "\t".join([provider.id, names, *texts])


class WithoutPython(GenerateJsonSchema):
    """The libraries also take files and other objects that JSON does not have."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {"type": "array"} if "SequenceNotStr" in error_info else {"not": {}}


def closed(node: Any, holds_names: bool = False) -> Any:
    """Without prose, and refusing unknown fields, as the services do."""
    if isinstance(node, list):
        return [closed(it) for it in node]
    if not isinstance(node, dict):
        return node
    if holds_names:
        return {name: closed(it) for name, it in node.items()}
    prose = ("title", "description", "default", "discriminator")
    kept = {k: closed(it, k in ("properties", "$defs")) for k, it in node.items() if k not in prose}
    return {"additionalProperties": False, **kept} if kept.get("properties") else kept


def main(crates: Path) -> None:
    (crates / "agents/data/models.tsv").write_text("\n".join(table()) + "\n")
    files = distribution("genai-prices").files or []
    licence = next(file for file in files if file.name.startswith("LICENSE"))
    (crates / "agents/data/LICENSE").write_text(licence.read_text())
    for name, request in REQUESTS.items():
        library = "anthropic" if name == "messages" else "openai"
        source = f"From the types of {library} {distribution(library).version} (Apache-2.0)"
        types: TypeAdapter[Any] = TypeAdapter(
            request, config=ConfigDict(arbitrary_types_allowed=True)
        )
        schema = {"$comment": source, **closed(types.json_schema(schema_generator=WithoutPython))}
        text = json.dumps(schema, separators=(",", ":"))
        (crates / f"testkit/schemas/{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

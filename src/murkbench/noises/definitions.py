"""From names and levels, as a config gives them, to conditions."""

import functools
import json
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from murkbench.errors import MurkbenchError, located, unknown
from murkbench.noises import albumentation
from murkbench.noises.conditions import ALL, BLANK, CLEAN, NONE, Condition, Step
from murkbench.noises.registry import built_in_noises
from murkbench.noises.restorations import RESTORATIONS
from murkbench.noises.stages import Stage, physical_place
from murkbench.plugins.arguments import Arguments
from murkbench.plugins.code import check_call, takes
from murkbench.plugins.registry import NOISES
from murkbench.plugins.source import neighbours
from murkbench.settings import Settings, named_entries, parse_yaml, validate
from murkbench.store.keys import without_unset
from murkbench.store.resolver import Resolver

LEVEL_WORDS = {"low": "1", "medium": "3", "high": "5"}


class NoiseDefinition(Settings):
    """A noise of the user's own, under the config's top-level `noises`."""

    chain: list[str] | None = None
    albumentations: str | None = None
    function: str | None = None
    levels: dict[str, dict[str, Any] | None] = {"1": None}
    summary: str = ""
    pixel_sized: bool = False
    costly: bool = False
    stage: Stage = "scene"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.chain, self.albumentations, self.function))) != 1:
            raise ValueError("give exactly one of `chain`, `albumentations` and `function`")
        if len({LEVEL_WORDS.get(level, level) for level in self.levels}) < len(self.levels):
            raise ValueError("`low`, `medium` and `high` are the levels 1, 3 and 5; define each once")
        return self


@functools.cache
def shipped_definitions() -> dict[str, NoiseDefinition]:
    content = parse_yaml(resources.files("murkbench.noises").joinpath("shipped.yaml").read_text("utf-8"))
    return {name: validate(NoiseDefinition, definition) for name, definition in content.items()}


class NoiseCatalogue:
    """The noises that murkbench ships, with those that a config defines."""

    def __init__(self, resolver: Resolver, own: Mapping[str, NoiseDefinition] | None = None) -> None:
        self._resolver = resolver
        self._own = own or {}
        self._neighbours: dict[str, Path] = {}
        for name in self._own:
            if name in (CLEAN, BLANK, ALL, *built_in_noises(), *shipped_definitions()) or "+" in name:
                raise MurkbenchError(f"noises.{name}: this name is taken or holds a '+'. Choose another.")

    def names(self) -> list[str]:
        return [*built_in_noises(), *shipped_definitions(), *self._own]

    def levels(self, noise: str) -> dict[str, dict[str, Any]]:
        if built_in := built_in_noises().get(noise):
            return {str(number): dict(params) for number, params in enumerate(built_in.levels, 1)}
        levels = self._definition(noise).levels
        return {LEVEL_WORDS.get(level, level): params or {} for level, params in levels.items()}

    def summary(self, noise: str) -> str:
        built_in = built_in_noises().get(noise)
        return built_in.summary if built_in else self._definition(noise).summary

    def is_costly(self, noise: str) -> bool:
        if built_in := built_in_noises().get(noise):
            return built_in.costly
        definition = self._definition(noise)
        return definition.costly or any(
            built_in_noises()[m].costly for m in definition.chain or [] if m in built_in_noises()
        )

    def physical_place(self, noise: str) -> tuple[int, int, str]:
        return physical_place(noise, self._own[noise].stage if noise in self._own else "scene")

    def restoration(self, name: str, written: object) -> list[Step]:
        """A shipped one with its parameters, several joined by "+", or a name for {function: FILE.py:NAME, …}."""
        with located(name):
            if not isinstance(params := written or {}, dict):
                raise MurkbenchError("a restoration has no levels, only parameters, such as {strength: 2}")
            if "function" in params:
                if name in RESTORATIONS:
                    raise MurkbenchError("this name is taken. Choose another.")
                definition = validate(NoiseDefinition, {"function": params["function"]})
                return [self._foreign_step(name, definition, {k: v for k, v in params.items() if k != "function"})]
            if params and "+" in name:
                raise MurkbenchError("restorations joined by '+' take no parameters")
            steps = []
            for part in name.split("+"):
                if part not in RESTORATIONS:
                    raise unknown("restoration", part, RESTORATIONS)
                checked, version = RESTORATIONS[part].checked(params), str(RESTORATIONS[part].version)
                steps.append(Step("restoration", part, version, checked, checked, without_unset(checked), False))
            return steps

    def conditions(self, noise: str, levels: object = None) -> list[Condition]:
        """`levels` is None or "all" for every level; else names, or names with their own parameters."""
        if noise == CLEAN:
            return []
        if noise == BLANK:
            if levels not in (None, True, "all", 0, "0", [], [0], {}):
                raise MurkbenchError("it has no levels. Write `blank:` alone.")
            return [Condition(BLANK, steps=[Step("blank", BLANK, "1", {}, {}, {}, False)])]
        parts = noise.split("+")
        known = [self.levels(part) for part in parts]
        if levels is None or levels == "all":
            levels = ["+".join([level] * len(parts)) for level in known[0] if all(level in k for k in known)]
        steps: dict[str, list[Step]] = {}
        for written, params in named_entries(levels):
            level = "+".join(LEVEL_WORDS.get(part, part) for part in written.split("+"))
            if level in ("0", ALL, NONE):
                raise MurkbenchError(f"no level can be named {level}: the tables use 0 for clean, `all` and `none`")
            if level in steps:
                raise MurkbenchError(f"level {level} is listed twice (`low`, `medium` and `high` are 1, 3 and 5)")
            steps[level] = self._level_steps(parts, written, params)
        if not steps:
            raise MurkbenchError("list at least one level")
        # Levels that the noise defines take their own order, in the places where such levels were listed.
        ranks = {
            level: [list(each).index(part) for each, part in zip(known, level.split("+"), strict=True)]
            for level in steps
            if len(level.split("+")) == len(known) and all(map(dict.__contains__, known, level.split("+")))
        }
        ranked = iter(sorted(ranks, key=ranks.__getitem__))
        order = [next(ranked) if level in ranks else level for level in steps]
        return [Condition(noise, level, rank, steps[level]) for rank, level in enumerate(order, 1)]

    def _level_steps(self, parts: list[str], level: str, params: object) -> list[Step]:
        if params is None:
            levels = level.split("+")
            if len(levels) != len(parts):
                raise MurkbenchError(f"level {level!r} must give one level for each noise of {'+'.join(parts)}")
            return [step for pair in zip(parts, levels, strict=True) for step in self._steps(*pair, ())]
        with located(f"level {level}"):
            if level == "0" or level in LEVEL_WORDS or level in self.levels(parts[0]):
                raise MurkbenchError("this level exists and can't be redefined. Give yours another name.")
            if len(parts) > 1 or not isinstance(params, dict):
                raise MurkbenchError("a level of your own is one noise's parameters, such as {sigma: 0.5}")
            return self._steps(parts[0], params, ())

    def _steps(self, noise: str, level: object, within: tuple[str, ...]) -> list[Step]:
        """`level` is a level's name or its parameters; `within` lists the chains that led here."""
        if isinstance(level, dict):
            params = level
        else:
            levels = self.levels(noise)
            name = LEVEL_WORDS.get(str(level), str(level))
            if name not in levels:
                raise unknown("level", level, [*levels, *(w for w in LEVEL_WORDS if LEVEL_WORDS[w] in levels)])
            params = levels[name]
        if noise in built_in_noises():
            return [self._built_in_step(noise, params)]
        definition = self._definition(noise)
        if definition.chain is None:
            return [self._foreign_step(noise, definition, params)]
        if noise in within:
            raise MurkbenchError(f"the chain {noise} contains itself")
        for member in params:
            if member not in definition.chain:
                raise unknown(f"member of the chain {noise}", member, definition.chain)
        steps = []
        for member in definition.chain:
            with located(member):
                # A member that a level doesn't mention takes the level of the same name.
                if (member_level := params.get(member, None if isinstance(level, dict) else level)) is None:
                    raise MurkbenchError("give this member of the chain a level")
                steps += self._steps(member, member_level, (*within, noise))
        return steps

    def _definition(self, noise: str) -> NoiseDefinition:
        if definition := self._own.get(noise) or shipped_definitions().get(noise):
            return definition
        raise unknown("noise", noise, self.names())

    def _built_in_step(self, name: str, written: Mapping[str, Any]) -> Step:
        noise = built_in_noises()[name]
        params = noise.checked(written)
        arguments, keyed = dict(params), without_unset(params)
        for parameter, lookup in noise.lookups.items():
            if params[parameter] is not None:
                with located(parameter):
                    arguments[parameter], keyed[parameter] = lookup(params[parameter], self._resolver)
        files = {arguments[each]: keyed[each] for each in noise.lookups if isinstance(arguments[each], str)}
        traits = (noise.random, noise.pixel_sized, noise.costly)
        return Step("built_in", name, str(noise.version), params, arguments, keyed, *traits, files=files)

    def _foreign_step(self, noise: str, definition: NoiseDefinition, params: dict[str, Any]) -> Step:
        if json.loads(json.dumps(params, default=str)) != params:
            raise MurkbenchError("parameters are stored as JSON, so a key within one must be text: put it in quotes")
        traits = (definition.pixel_sized, definition.costly)
        if name := definition.albumentations:
            # Importing the library takes seconds, and the shipped levels are checked by the tests.
            if noise in self._own or params not in self.levels(noise).values():
                albumentation.check_transform(name, params)
            return Step("albumentations", name, albumentation.library_version(), params, params, params, True, *traits)
        code = NOISES.find(str(definition.function), self._resolver)
        function = code.load()
        random = takes(function, "rng")
        check_call(function, 1, params, **({"rng": None} if random else {}))
        file = Path(code.location)
        for neighbour in neighbours(file, code.name, code.wary) if file.suffix == ".py" else ():
            if self._neighbours.setdefault(neighbour, file.parent) != file.parent:
                raise MurkbenchError(f"two noises import different files named {neighbour}. Rename one.")
        arguments = Arguments.resolved(params, self._resolver)
        passed = (params, arguments.given, arguments.keyed)
        return Step("function", code.name, code.digest, *passed, random, *traits, code, arguments.files)

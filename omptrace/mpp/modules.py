"""The framework modules that a model can `use`. They are built in, not read from OpenM++."""

from dataclasses import dataclass

from omptrace.mpp.source.tokens import Token

_POPULATION = "int StartingPopulationSize; {} double StartingPopulationRealSize;"
# The parameters that each module declares.
PARAMETERS = {
    "common": "long long SimulationSeed;",
    "common_modgen": "",
    "calendar/leapless": "",
    "calendar/leapless_modgen": "",
    **{f"random/random_{name}": "" for name in ("lcg41", "lcg200", "mt19937", "ranlux48")},
    **{
        f"case_based/case_based_{name}": parameters
        for name, parameters in {
            "common": "long long SimulationCases;",
            "cases_per_run_exogenous": "long long SimulationCases;",
            "cases_per_run_endogenous": "derived long long SimulationCases;",
            "cases_per_member_exogenous": "long long CasesPerMember;",
            "cases_per_member_endogenous": "derived long long CasesPerMember;",
            "scaling_exogenous": "double SimulatedPopulation;",
            "scaling_endogenous_or_none": "bool DisablePopulationScaling;",
            **dict.fromkeys(("core", "modgen", "lcg41", "lcg200"), ""),
            **dict.fromkeys(("scaling_none", "scaling_disable", "scaling_endogenous"), ""),
        }.items()
    },
    "time_based/time_based_common": "Time SimulationEnd;",
    "time_based/time_based_core": "Time SimulationEnd;",
    "time_based/time_based_modgen": "",
    "time_based/time_based_scaling_none": "",
    "time_based/time_based_scaling_exogenous": _POPULATION.format(""),
    "time_based/time_based_scaling_endogenous": _POPULATION.format("derived"),
}


def module_name(use: Token) -> str:
    return use.text.replace("\\", "/").removesuffix(".ompp")


@dataclass(frozen=True)
class Framework:
    """What a model's `use` statements add up to."""

    names: frozenset[str]

    def _chosen(self, prefix: str) -> str:
        return next(
            (n.removeprefix(prefix) for n in sorted(self.names) if n.startswith(prefix)), ""
        )

    @property
    def stream_generator(self) -> str:
        return self._chosen("random/random_")

    @property
    def case_generator(self) -> str:
        return "lcg" + self._chosen("case_based/case_based_lcg")

    def missing(self, *, time_based: bool) -> list[str]:
        """The modules without which OpenM++ would not build the model."""
        kind = "time_based" if time_based else "case_based"
        core = f"{kind}/{kind}_"
        present = {
            "common": "common" in self.names,
            "random/random_lcg41": bool(self.stream_generator),
            core + "common": not self.names.isdisjoint([core + "core", core + "common"]),
        }
        return [name for name, found in present.items() if not found]

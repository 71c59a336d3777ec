"""Forecasts of later rows, beside the published loss of Chronos-Bolt and beside automatic ETS."""

from collections.abc import Iterator

from exactcp_studies.forecast.catalogue import CASES, PUBLISHED, SETS, SINGLES
from exactcp_studies.planning.config import unknown_keys
from exactcp_studies.planning.declaration import Figure, Study, Table


class Forecast(Study):
    title = "Forecasts beside Chronos-Bolt and ETS"
    position = 17
    by_name_only = True
    exhibits = (
        Figure("forecast", "Loss and coverage of the forecasts"),
        Table("forecast_sets", "M3 and Tourism, beside Chronos-Bolt"),
        Table("forecast_singles", "Single series, beside automatic ETS"),
        Table("forecast_cases", "Tables with no options"),
    )
    published = str(PUBLISHED)

    @property
    def ets_times(self) -> str:
        return f"{self.folder}/ets_times.csv"

    def problems(self) -> Iterator[str]:
        yield from unknown_keys(self.settings["sets"], SETS, ("forecast", "sets"))
        yield from unknown_keys(self.settings["singles"], SINGLES, ("forecast", "singles"))
        yield from unknown_keys(self.settings["cases"], CASES, ("forecast", "cases"))

    def gathered(self, part: str) -> str:
        return f"{self.folder}/{part}.csv"

    def raw_results(self) -> list[str]:
        return [self.gathered("steps"), self.gathered("origins"), self.gathered("draws"), self.ets_times]

    def cell(self, part: str, name: str = "{name}") -> str:
        return f"{self.folder}/{part}/{name}.csv"

    def cells(self, part: str, key: str) -> list[str]:
        """The files of a part, for each name that the config lists under `key`."""
        return [self.cell(part, name) for name in self.settings[key]]

"""The tables of tabDensityComparisons (Izbicki; github.com/rizbicki/tabDensityComparisons, MIT licence).

`published.csv` has its mean CRPS over five splits, for each table and number of rows, of a linear model and three
foundation models. They are from `results_real/appendix_metric_tables.tex` at the commit
b9cd01d0329cfe9de2a9c15ea5469911eeaaf41e. The benchmark reads OpenML, and we read other copies under its names.
"""

from pathlib import Path
from typing import NamedTuple

PUBLISHED = Path(__file__).with_name("published.csv")
PUBLISHED_LINEAR = "linear_gauss_homo"
FOUNDATION_MODELS = {"tabpfn_2_5": "TabPFN-2.5", "realtabpfn_2_5": "RealTabPFN-2.5", "tabicl_v2": "TabICLv2"}
SIZES = (1000, 5000)  # training and test rows together
SPLITS, TEST_SHARE, SHUFFLE_SEED = 5, 0.25, 42
# Its target is a class, so it is shown but left out of the means.
NOT_AVERAGED = "Digits"


class Pmlb(NamedTuple):
    name: str
    sha256: str  # of the unpacked file


class Clear(NamedTuple):
    name: str
    one_hot: tuple[str, ...] = ()  # numbers from 1, which CLEAR has spread over a column for each value but the first


class CommonDataset(NamedTuple):
    path: str
    target: str
    dropped: tuple[str, ...] = ()
    separator: str = ","


class RDataset(NamedTuple):
    package: str
    name: str
    target: str
    dropped: tuple[str, ...] = ()


Source = Pmlb | Clear | CommonDataset | RDataset

SOURCES: dict[str, Source] = {
    "Bank8FM": Pmlb("218_house_8L", "3738ebd191a17477a1311dd9a733db9a5be1988cf922a5bfaf1bfc0cfb89be23"),
    "CalHousing": Pmlb("537_houses", "35b6c7cb9729b4e1c6624059e5bd7c28aaea27a741b98f9586efb04d37ca3333"),
    "CPS88Wages": RDataset("AER", "CPS1988", "wage"),
    "CPUact": Pmlb("197_cpu_act", "62a986c2c8d5a2ac084cd5d256b82d2583bac6bc7cd816959b436761aaf2b314"),
    "CpuSmall": Pmlb("227_cpu_small", "53489b3c96e19bdd83a32a55d4d1ac7df5beb6ff6818e88c711f57dcf32c710d"),
    "Diamonds": RDataset("ggplot2", "diamonds", "price"),
    "Digits": Pmlb("optdigits", "a4321420917e3a5d55a4c3e29ba8087977531906bd60243f76b6b5de2404ef08"),
    "GridStability": CommonDataset("electrical_grid_stability/Data_for_UCI_named.csv", "stab", ("stabf",)),
    "HealthInsurance": RDataset("Ecdat", "HI", "whrswk", ("wght",)),
    "House16H": Pmlb("574_house_16H", "b38bc84b7fa0ae81797d66bc4d8344ce2a4a53ea28d2f3e4afba73ecca2bf489"),
    "Kin8nm": Clear("kin8nm"),
    "MiamiHousing": Clear("miami_housing", ("month_sold", "structure_quality")),
    "Pol": Pmlb("201_pol", "0b118a037decec073762ceca7610e61b39e9207717fa9612457ed17d4662dcf7"),
    "Protein": CommonDataset("casp/CASP.csv", "RMSD"),
    "Puma8NH": Pmlb("225_puma8NH", "62fd52b03da511a39e923f26a6c7f6d73f49152abf70d8de93482db0059b73f7"),
    "WhiteWine": CommonDataset("winequality_white/winequality-white.csv", "quality", separator=";"),
}

# Of each table as `preparation.as_text` writes it, so that no change in a package or a reader goes unnoticed.
CHECKSUMS = {
    "Bank8FM": "db2678baad566f7ff8b764100849648a1ca9641a30ef94e8dfe99dba277e8b67",
    "CalHousing": "ceaf4905d19d62252908afc3b120cf48aa95d79b91eb910c9bdc2c40c2610653",
    "CPS88Wages": "81ef4cf7a818a612992d3befc85454171d3f6027de42cec555efa5657730f233",
    "CPUact": "6b2495de0da77c281b91850e411d324e632a2c4b66b7d3cdb3e047609e26662e",
    "CpuSmall": "233fe138efd14144cbd8986063fdcd588a9fe40fceb36bb92cb76ac14e73309c",
    "Diamonds": "1a706a3f15166b0a9a7c0b3405f34d1d1f746c0ccaa9c09c26ce7291153e48a1",
    "Digits": "7f20aa075063398dbb68ea068768cbac7628a09b32a077c2fae8f20ddff7577d",
    "GridStability": "0a71c4b680a58732de3956323d2519d05ecfac7dc18ef6b0e93d5b843a0f0b11",
    "HealthInsurance": "4ecc143d5631e3be02d0f2b9f1d84efd84a509e9f50753792617a5f9fe62240a",
    "House16H": "8b0b5181eac604b94c3521f9206c84a4fe685e5383718915c6be5390d01c1bd1",
    "Kin8nm": "f664291435e875c0801cfabff58e1f6bbb2c99ae47f31316858529e58a901e6d",
    "MiamiHousing": "054f9c840761249a1852237556ab9bbd96878fcdcd554f15509508e9ab7d08df",
    "Pol": "4cc6af9e8738378bb96956af7e41c1c8a06c491373626bdeb1e5053d5c88cfac",
    "Protein": "1f9aaa6921e53e5bc395ea5b014112962f148ceec149e3ad35162aac6b17f2c1",
    "Puma8NH": "1465e603c05cd45e6a8854eae84651ddcc86e0607a90e5f47a65834fc7f35aa8",
    "WhiteWine": "f373d1c083206ea6197308480eab0155d572957215cf3ec46cabaac129a0a168",
}


def allows(table: str, rows: int) -> bool:
    """WhiteWine has 4,898 rows, so it has no published values at the larger size."""
    return table != "WhiteWine" or rows == min(SIZES)


def training_rows(rows: int) -> int:
    return round(rows * (1 - TEST_SHARE))

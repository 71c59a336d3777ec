"""The tables of CLEAR (Azizi, Bodik, Heiss and Yu, 2025; github.com/Unco3892/clear, MIT licence), and its protocol.

These are 14 of its 17 tables, from the smallest up. `published.csv` has the mean width and the coverage of each of its
variants, for each table and seed, from the folder `results` of the same commit.
"""

from collections.abc import Sequence
from pathlib import Path

from exactcp_studies.downloads import RemoteFile

PUBLISHED = Path(__file__).with_name("published.csv")
LEVEL, TEST_SHARE, FIRST_SEED = 0.95, 0.2, 777
LARGE_FROM = 3000  # training rows
FILES = ("X.csv", "y.csv")
CHECKSUMS = {
    "energy_efficiency": (
        "07477e2dcbe103090d6a5d8a4f787af7a59b3df9cfa434fcbfe16e056f79057f",
        "6bd27c064c419684812e88cd70c03978b3bd5fe9875b3e70e058d4e33891a026",
    ),
    "concrete": (
        "70c8cfd7b78ff7c59a397a5e35167e1b2dddccc79b2c7e5a9519e61da7dd189c",
        "fa34605cbfd7c7d6202cf5355a0db2fbfd521c61957aea1c4106d9afb2b0a083",
    ),
    "insurance": (
        "4162583a8ed1bfa6d1636e41a82dcc2037371a6e8b5b6a71f015591762f6035d",
        "4ba9cd0dc4de65b8b3b48ac6aabd3b54fc0874ab3074fd561ea8e00d1562e0a4",
    ),
    "airfoil": (
        "b2d9e9a7c15e993847df1fd7a359a4c8a5bb53cbdfb0350bd8f34eac76b54a47",
        "fedd97e2543d25b7ac42f728117bc0dd5c490321d99faf1f8a665f143ecd2cf9",
    ),
    "parkinsons": (
        "458afdc91c5e0c58acb0017f67c543895adafae86519e70e41404eb0156e12fc",
        "d9e7c47859b76e6007dbacdb9301e18b22d3475c322afcd66e7d4f2988895eca",
    ),
    "computer": (
        "e2e3974701804f84f4683cbd5758b0cbb74a8d252d9b3deda8898a42f249f837",
        "1b11e72880451e6fac570ba79a2de258d040e42f38cd9774dfecd4981f0cdfd4",
    ),
    "kin8nm": (
        "a5d4e353a2153d6f52755677c792355dcb5c468cd4bf6a5d60b0e095a3ac83b5",
        "593c7059fc77c5143321281a8e37ee7dca6e8b8b89b25eed00d4b1718bc65da1",
    ),
    "powerplant": (
        "05b47c7c8e6d2cdc4dad2a890109cc458f2d6568404764f40e18fe38442da346",
        "6b740d9975289274d5d2ffa18c224f13a0fde523872d9869feec8a3b4220690b",
    ),
    "sulfur": (
        "f4a06885b7252ea41fab33df386922eeb3756117cb2321417a8ae2d07e432aac",
        "6373a12a3315c78c8120e49a35e94e308b0695cd7a6dcbd30b819108a9982cf0",
    ),
    "naval_propulsion": (
        "7528cc0f84dfbc0c605b5901f154d173cc690c810cd1ed636f6d1d0f6b3e02cc",
        "779d07f71d93db115523405c8fe9564906bc3577b298d202758ac5e2df8eb2b8",
    ),
    "ailerons": (
        "6f65e74d4a882b6fb3e0a367d462c7d965b8d1825a3943f8384487722c79fb47",
        "974644277b97fa02bea274f459e448db016ebfe4a9bec37fcef5866e12164cb5",
    ),
    "miami_housing": (
        "30403632662414e365120ea37594903389f84bf44ea2b9ff1290d44e33f5d5d4",
        "07c735955081838e886ca53b32df454d1a9960cc7b23003675721ecf4ffad24e",
    ),
    "elevator": (
        "b014137dc2959c197cf0cad03316ab9af61c80022149b67b0bd08498541d2568",
        "5c6c32506050a0ab170b2c5b76fbf27a10d0f5df0d502dcf693c12ecabfe7530",
    ),
    "ca_housing": (
        "2c233b3bdec7e608e4b2af3357ae3e35c5e5e93deb08df4f08254ec72e64b78d",
        "e547b7f5f54c1bba0f4f7f0e403e39855591da189bbfd2ab6eb72e2fa8c172ae",
    ),
}


def remote_files(table: str, mirrors: Sequence[str]) -> list[RemoteFile]:
    folder = f"data_{table}"
    return [
        RemoteFile(f"clear/{folder}", name, checksum, [f"{mirror.rstrip('/')}/{folder}/{name}" for mirror in mirrors])
        for name, checksum in zip(FILES, CHECKSUMS[table], strict=True)
    ]

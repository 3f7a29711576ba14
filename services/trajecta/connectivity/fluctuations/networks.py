"""Networks by name: from the table of regions or the files' headers, or as seeds in images."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from trajecta.connectivity.options import Network, columns_of, image_in, regions_of
from trajecta.errors import InputError, some, suggest
from trajecta.io.summary import Scans


class Known(NamedTuple):
    seeds: list[list[float]]  # in MNI space
    names: tuple[str, ...]  # how atlases begin its name


# The five of Moguilner et al. 2021. Their seeds were not published; these are CONN's.
KNOWN = {
    "sn": Known([[0, 22, 35]], ("salience", "salventattn", "ventralattention")),
    "dmn": Known([[1, -61, 38]], ("default",)),
    "en": Known([[-43, 33, 28], [41, 38, 30]], ("executive", "frontoparietal", "cont")),
    "mn": Known(
        [[-55, -12, 29], [56, -10, 29]], ("motor", "somatomotor", "sensorimotor", "sommot")
    ),
    "vn": Known([[2, -79, 12]], ("vis",)),
}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _known(name: str) -> Known | None:
    by_name = (each for each in KNOWN.values() if _plain(name).startswith(each.names))
    return KNOWN.get(_plain(name)) or next(by_name, None)


def offered_networks(scans: Scans) -> list[str]:
    if not scans.regions:
        return [name.upper() for name in KNOWN]
    return sorted({each.network for each in regions_of(scans) if each.network})


def network_columns(name: str, network: Network, scans: Scans) -> tuple[list[int], list[int]]:
    """The seed's, and the other regions'. Without a seed, each region meets the rest."""
    regions, offered = regions_of(scans), offered_networks(scans)
    meant = [each for each in offered if _plain(each) == _plain(name)]
    if not meant and (known := KNOWN.get(_plain(name))):
        meant = [each for each in offered if _known(each) == known]
    named = [at for at, each in enumerate(regions) if each.network in meant]
    if not (members := columns_of(network.regions, scans) or named):
        hint = suggest(name, offered) if offered else "Or add a regions.csv with a column network."
        raise InputError(
            f"No network is called {name!r}, so give its regions. {hint}", field="networks"
        )
    seed = columns_of(network.seed, scans) or [at for at in named if regions[at].is_seed]
    others = sorted(set(members) - set(seed))
    if len(others) < (1 if seed else 2):
        raise InputError(f"{name!r} needs a seed, and regions besides it.", field="networks")
    return seed, others


def network_in_images(name: str, network: Network, scans: Scans) -> Network:
    """With its coordinates and its mask, which may be an image of the network's name."""
    known = _known(name)
    if not (coordinates := network.coordinates or (known and known.seeds)):
        raise InputError(
            f"For images, {name!r} needs coordinates and a mask. Seeds are known for "
            f"{some(offered_networks(scans))}.",
            field="networks",
        )
    stems = {path: PurePosixPath(path).name.split(".")[0] for path in scans.other_images}
    masks = [
        path
        for path, stem in stems.items()
        if _plain(stem) in (_plain(name), _plain(name) + "mask")
    ]
    if not network.mask and len(masks) != 1:
        message = (
            f"For images, {name!r} needs a mask: name one, or put one {name}.nii.gz in the zip."
        )
        raise InputError(message, field="networks")
    image_in(scans, mask := network.mask or masks[0])
    return network.model_copy(update={"coordinates": coordinates, "mask": mask})

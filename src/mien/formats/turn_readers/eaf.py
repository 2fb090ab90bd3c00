"""The reader of the ELAN annotation format (EAF)."""

from xml.etree import ElementTree

from mien.errors import InputError
from mien.formats.turn_readers.tiers import Interval, convert_tiers
from mien.storage.files import StrPath
from mien.timeline.turn import Turn


def parse_eaf(path: StrPath, text: str) -> list[Turn]:
    """Parse the top-level tiers, each named by its participant or else its ID."""
    tiers: dict[str, list[Interval]] = {}
    try:
        root = ElementTree.fromstring(text.strip())
        times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
        for tier in root.iter("TIER"):
            if tier.get("PARENT_REF"):
                continue
            name = tier.get("PARTICIPANT") or tier.attrib["TIER_ID"]
            if tiers.get(name):  # a participant's further tiers, such as gestures, are not turns
                continue
            tiers[name] = []
            for annotation in tier.iter("ALIGNABLE_ANNOTATION"):
                start, end = (int(times[annotation.get(f"TIME_SLOT_REF{number}")] or "") for number in (1, 2))
                # Unlike a TextGrid, EAF does not store gaps, so an empty annotation is a turn too.
                label = annotation.findtext("ANNOTATION_VALUE", "").strip() or " "
                tiers[name].append((start / 1000, end / 1000, label))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(path, "not an EAF document with time-aligned tiers, or a truncated one") from error
    return convert_tiers(tiers)

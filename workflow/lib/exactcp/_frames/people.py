"""Signs of people's names and of addresses. They have words as a text does, but only identify their rows."""

import re

from exactcp._frames.dependence import is_id_name, words

_HEADING = re.compile(
    r"\b(first|given|middle|last|family|full|sur|nick|user|contact|owner|host|driver|passenger|player|street) ?name$"
    r"|\b(address|addr|street|e ?mail|phone|authors?)( line)? ?\d?$"
)
# Common ones of several languages, without those that are often other words. A tenth of a column of names has one.
_GIVEN_NAMES = """
    james john robert michael william david richard joseph thomas charles christopher daniel matthew anthony paul steven
    andrew kevin brian george edward peter henry oliver liam noah mary patricia jennifer linda elizabeth barbara susan
    jessica sarah karen lisa nancy margaret emily michelle laura emma olivia sophia alice anna jane julia maria
    jose josé juan luis carlos antonio manuel francisco pedro joão ana carmen sofia giuseppe giovanni marco luca jean
    pierre michel marie hans klaus stefan andreas lukas jan piotr lars ivan olga elena mohammed muhammad mohamed ahmed
    ali omar fatima mehmet raj rahul amit priya wei jing ming hiroshi yuki nguyen александр сергей елена анна محمد
"""
_GIVEN = frozenset(_GIVEN_NAMES.split())
_STREET = re.compile(
    r"st|street|rd|road|ave?|avenue|ln|lane|dr|blvd|boulevard|way|court|ct|place|apt|suite|rue|calle|avenida|rua|via|ul"
    r"|ул|\w*(strasse|str|weg|gasse|platz|straat|gatan|vej)"
)
_WORDS_OF_A_NAME, _WORDS_OF_AN_ADDRESS = 5, 12


def names_people(heading: str) -> bool:
    """Tell whether a column's name says that it holds ids, people or addresses."""
    return is_id_name(heading) or bool(_HEADING.search(words(heading)))


def is_personal(cell: list[str]) -> bool:
    """Tell whether the words of a cell, in small letters, look like a person's name or an address."""
    if len(cell) <= _WORDS_OF_A_NAME and not _GIVEN.isdisjoint(cell):
        return True
    has_number = len(cell) <= _WORDS_OF_AN_ADDRESS and any(word[0].isdigit() for word in cell)
    return has_number and any(map(_STREET.fullmatch, cell))

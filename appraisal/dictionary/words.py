"""Read a column's name as words: "TotLvgArea" and "TOTLVGAREA" are both total living area."""

import re
import unicodedata
from functools import lru_cache

# Each line is a word or phrase of the trade, then the ways in which offices abbreviate it.
_ABBREVIATIONS = """
above: abv
account: acct acnt accnt
acres: acre acreage ac acs acrs
actual: act
actual year built: ayb
additional: addl
address: addr adr adrs
adjusted: adj
amount: amt
apartment: apt
appraised: appraisal app appr apr aprd
area: ar surface
assessed: assessment assess asmt asmnt assmt assmnt assd asd assr ass asst
assessed value: av
average: avg ave
basement: basemt bsmt bsmnt bsm bmt basmt
baths: bath bathroom bathrooms bth bths bthrm bthrms bathrm bathrms ba
bedrooms: bedroom bed beds bdrm bdrms bedrm bedrms br bdr
block: blk
book: bk liber libr volume
borough: boro
borough block lot: bbl
building: buildings bldg bldgs bld blg bldng bati
built: blt build
calculated: calc
category: cat
class: cls classification clas
code: cd cde
commercial: com comm
condition: cond cndtn cdu cnd
condominium: condo
consideration: consid
construction: const constr cnstr
conveyance: convey
coordinate: coord cord crd
count: cnt
current: curr cur
date: dt dte
depreciation: depr dep depreciated
description: desc descr dscr
direction: dir direct
distance: dis
district: dist distr
document: doc
dwelling: dwel dwell
effective: eff
effective year built: eyb
estimated: est estimate
exempt: exemption exempts exemptions exmpt xmpt
exterior: ext exter
feature: feat features
feet: ft foot footage
finished: fin finish
fireplaces: fireplace fp fpl frpl wbfp
fiscal year: fy
floor: flr
foundation: found fndtn
frontage: front
full baths: fbath fbaths
garage: gar
grade: grd grad
gross: grs
gross building area: gba
half: hlf hf
half baths: hbath hbaths
heating: heat htg
height: hgt ht
homestead: hmstd hstd hmst
id: identifier identification oid
improvements: improvement imp impr imps imprv improv
inspection: insp inspected
instrument: instr inst
jurisdiction: jur juris
land: lnd terrain
land use code: luc
last sale: ls
latitude: lat
living: liv lvg livable
living area: gla sfla sla
location: loc
longitude: lon lng long
mailing: mail
map block lot: mbl mblu
map lot: ml
market: mkt mrkt
market value: fmv emv mv jv tcv fcv
month: mo mon mth
multiple: multi mult
municipality: muni municipal
name: nm nam
neighborhood: neighbourhood nbhd nbrhd nghd nbh nhood ngh neigh nghbrhd nbd hood
number: no num nbr nr numb
other: oth othr
owner: own ownr owners
page: pg
parcel: par parc prcl pcl
parcel id: pid pin pinx apn ain gpin pnum parno strap folio sbl ssl tms upi
percent: pct perc
prefix: prefx pfx
previous: prev prior prv old
price: prc
property: prop
quality: qual qlty qc qu
range: rng
reason: reas rsn
record: rec
remodeled: remod remodel rmdl renovated renovation reno renov
residential: res
rooms: room rms rm
sale: sales sold selling sal sl mutation
schedule: sched
school: sch schl
section: sec sect
sequence: seq
special: spec
sqft: sf sqfeet sqfoot sqrft
square: sq sqr
stories: story storey storeys sty stry
street: st str strt
structure: struct strc stru
subdivision: subdiv subd
suffix: suf sfx
taxable: txbl
total: tot ttl totl
total living area: tla
township: twp twn
type: typ
use code: uc
value: val values valuation valeur vl
waterfront: wfnt wtrfrnt
year: yr years yrs
zip: zipcode postal postcode
zoning: zone zon
"""
# Other words, which let a name that is run together be split in the right places.
_WORDS = """
abatement age air alley appraiser arm arms assessor attic balance base bill billing buyer cama card
cars census certificate certified charges city clerk close closing combined community contract
cooling coordinate cost council county created days deck deed depth distress division edited entry
excise expense external fair fee fiscal fix fixtures flag frame fuel full functional geom geometry
gis good grantee grantor ground heated hectares hoa home homestead house image income index internal
island just key kind kitchen label last latest legal length level line link list listing loan local
lot main major map material meters miles minor mls model modified mortgage name net new note notice
object occupancy of on operating order overall parcels parking patio per permit photo physical plat
pool porch present principal purchase qualification qualified range rank rate rating ratio reason
recent reception recorded recording region registry rent road roll roof row section seller shape
site situs size slope source spaces split stamp stamps state status structure style suffix suite tax
taxes term terms text time to topography town tract transaction transfer under unfinished unit units
unnamed update updated url usable use user utilities vacant valid validity verification verified
view village wall walls ward warning water width
"""
# A label spells out only the abbreviations that can mean one thing. "Dist" can be a distance.
_UNAMBIGUOUS = """
abv accnt acct acnt acrs addl addr amt assd avg bdrm bdrms bedrm bedrms bld bldg bldng blk blt boro
bsmnt bsmt bth bthrm bthrms bths calc cd cls cndtn cnstr cond constr curr depr desc descr dscr dt
eff exmpt exter fbath fbaths flr fndtn frpl fy hbath hbaths hgt hlf htg impr improv imprv lat
liv lnd lng lon luc lvg mkt mrkt nbhd nbr nbrhd nghbrhd nghd nhood nr num pct prc prev prop qlty
rmdl rms sf sq sqft sqrft subd subdiv tot totl ttl twp txbl typ val wfnt wtrfrnt yr ass
"""
# What a label says for other spellings. The longer phrases settle an ambiguous abbreviation.
_LABEL_PHRASES = """
above grade: abv grd
assessment: asmt, asmnt, assmt, assmnt
buildings: bldgs
finished sqft: fin sf, fin sqft
finished area: fin area
exterior wall: ext wall
last sale book: ls book
last sale date: ls date
last sale page: ls page
last sale price: ls price
market area: mkt ar
month sold: mo sold
parcel id: par id
qual code: qual cd, qual code
quality: qual
residential area: res area
sale month: sale mo
sale qualification: sale qual
school district: school dist
street name: st name
street number: st num, st number, st no
tax district: tax dist
unfinished: unf, unfin
val code: val cd, val code
years: yrs
"""
_ACRONYMS = {"id", "zip", "cama", "gis", "mls", "hvac"}
_SHORT_WORDS = {"and", "at", "by", "for", "has", "in", "is", "low", "new", "no", "old", "the"}
_TOKEN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+(?:st|nd|rd|th)(?![a-z])|\d+|[^\W\d_]+|#")
_MAX_NAME_LENGTH = 80
_MIN_EMBEDDED_LENGTH = 4  # a shorter word turns up inside unknown ones by chance


def _build_lexicon() -> dict[str, tuple[str, ...]]:
    """Return the words that each known spelling stands for."""
    lexicon: dict[str, tuple[str, ...]] = {word: (word,) for word in _WORDS.split()}
    for line in _ABBREVIATIONS.strip().splitlines():
        phrase, abbreviations = line.split(":")
        words = tuple(phrase.split())
        lexicon |= {word: (word,) for word in words}
        lexicon |= dict.fromkeys(abbreviations.split(), words)
    return lexicon


_LEXICON = _build_lexicon()
_LABEL_WORDS = {spelling: " ".join(_LEXICON[spelling]) for spelling in _UNAMBIGUOUS.split()} | {
    spelling: line.split(": ")[0]
    for line in _LABEL_PHRASES.strip().splitlines()
    for spelling in line.split(": ")[1].split(", ")
}


@lru_cache(maxsize=8192)
def split_words(name: str) -> tuple[str, ...]:
    """Return a name's words in lowercase, with abbreviations spelled out."""
    words: list[str] = []
    for token in _tokens(name.replace("$", " amount ")):
        if " " in name.strip() or token.istitle():  # someone has marked where its words begin
            words += _split_into_known_words(token.casefold()) or [token.casefold()]
        else:
            words += _expand(token.casefold())
    text = re.sub(r"\bsquare feet\b", "sqft", " ".join(words))
    return tuple(text.split())


def is_known_word(word: str) -> bool:
    return word in _LEXICON


def _tokens(name: str) -> list[str]:
    """Split a name at its punctuation, capitals and digits."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", name[:_MAX_NAME_LENGTH]))
    return ["number" if token == "#" else token for token in tokens]


def _expand(token: str) -> tuple[str, ...]:
    """Return the words in one token, splitting it if it is several that were run together."""
    if words := _split_into_known_words(token):
        return words
    # Take the longest known word off either end, and try again with the rest.
    for length in range(len(token) - 1, _MIN_EMBEDDED_LENGTH - 1, -1):
        if token[-length:] in _LEXICON:
            return (*_expand(token[:-length]), *_LEXICON[token[-length:]])
        if token[:length] in _LEXICON:
            return (*_LEXICON[token[:length]], *_expand(token[length:]))
    return (token,)


def _split_into_known_words(token: str) -> tuple[str, ...]:
    """Return the fewest known words that make up the whole token, or () if there are none."""
    return tuple(word for spelling in _split_into_spellings(token) for word in _LEXICON[spelling])


def _split_into_spellings(token: str) -> list[str]:
    best: dict[int, list[str]] = {0: []}  # by position, the spellings that lead up to it
    for end in range(2, len(token) + 1):
        options = [
            [*spellings, token[start:end]]
            for start, spellings in best.items()
            if token[start:end] in _LEXICON
        ]
        if options:
            best[end] = min(options, key=len)
    spellings = best.get(len(token), [])
    # Pairs of letters can spell almost anything, as "ba" and "st" do "bast".
    if len(spellings) > 1 and len(token) < 2.5 * len(spellings):
        return []
    return spellings


@lru_cache(maxsize=8192)
def label_from_name(name: str) -> str:
    """Return a name as a label, such as "Number of rooms" for NUM_ROOMS.

    A wrong label is worse than none, so whatever is in doubt stays as it is spelled.
    """
    # Other punctuation means that a person wrote it to be read. A digit may be part of a code.
    is_written = not re.fullmatch(r"[A-Za-z0-9_ #]+", name) or len(name) > _MAX_NAME_LENGTH
    if is_written or re.search(r"\d(?!(st|nd|rd|th)(?![a-z]))[A-Za-z]|\b[A-Za-z]\d", name):
        return name
    tokens = [piece for token in _tokens(name) for piece in _split_for_label(token)]
    words = _spell_out(tokens)
    unread = [word for word in words if not _reads_as_word(word)]
    if len(words) == 1 and words[0].isupper() and not _is_whole_word(words[0].lower()):
        return name  # an acronym, or words that are run together
    if unread and "_" not in name:  # as in "Gr Liv Area", which half spelled out is no clearer
        return name
    words = [word if word in unread else word.lower() for word in words]
    text = " ".join(word.upper() if word.lower() in _ACRONYMS else word for word in words)
    text = re.sub(r"^number (?!of\b)(?=[a-z])", "number of ", text)
    text = re.sub(r"\b(sqft|square (ft|feet))\b", "sq ft", text)
    return text[:1].upper() + text[1:] or name


def _is_whole_word(word: str) -> bool:
    """Return whether it is a known word in full, in the singular or the plural."""
    return any(_LEXICON.get(form) == (form,) for form in (word, f"{word}s"))


def _split_for_label(token: str) -> list[str]:
    """Split a token that is words run together, unless it may be one word, as "percentage" is."""
    pieces = _split_into_spellings(token.lower())
    is_sure = all(piece in _LABEL_WORDS or _is_whole_word(piece) for piece in pieces)
    is_suffixed = pieces[-1:] in (["age"], ["on"], ["ward"]) and pieces[0] not in _LABEL_WORDS
    if len(pieces) > 1 and (" ".join(pieces) in _LABEL_WORDS or (is_sure and not is_suffixed)):
        return pieces
    return [token]


def _spell_out(tokens: list[str]) -> list[str]:
    """Return the words, with the abbreviations that are not in doubt spelled out."""
    words: list[str] = []
    position = 0
    while position < len(tokens):
        token = tokens[position]
        pair = " ".join(tokens[position : position + 2]).lower()
        if pair in _LABEL_WORDS:
            words += _LABEL_WORDS[pair].split()
            position += 2
            continue
        is_number = token.lower() == "no" and 0 < position == len(tokens) - 1  # as in ACCT_NO
        words += ["number"] if is_number else _LABEL_WORDS.get(token.lower(), token).split()
        position += 1
    return words


def _reads_as_word(word: str) -> bool:
    """Return whether it can go in lowercase. An unknown abbreviation or acronym cannot."""
    word = word.lower()
    if word[0].isdigit() or word in _SHORT_WORDS | _ACRONYMS or _is_whole_word(word):
        return True
    return len(word) > 3 and bool(re.search("[aeiouy]", word))

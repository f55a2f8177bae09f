"""The raw public sales files, with the right reading of each. The readings are model-labelled.

They were made from each file's own notes and cells. A role lists every column that would do.
"""

import re
from dataclasses import dataclass, field

from appraisal import ReadOptions, read_table
from appraisal.dictionary import suggest_dictionary
from appraisal.preparation import join_tables, joined_dictionary, suggest_join
from tests.support.real_data import real_data_path

ROLES = ("id", "price", "date", "validity", "prior value", "class", "area", "lot", "built")


@dataclass(frozen=True)
class RawFile:
    title: str
    path: str
    roles: str  # in the order of ROLES, separated by semicolons; "|" is "or", and "-" is none
    not_characteristics: str  # a pattern for the other columns that no model should use
    joined_to: str = ""  # a file of parcels, for sales that have no characteristics
    settings: dict = field(default_factory=dict)

    @property
    def accepted(self):
        return {
            role: ["" if name == "-" else name for name in names.strip().split("|")]
            for role, names in zip(ROLES, self.roles.split(";"), strict=True)
        }

    def is_characteristic(self, name):
        others = [self.accepted[role] for role in ("price", "date", "validity", "prior value")]
        others.append([parts.split("+")[-1] for parts in self.accepted["id"]])
        in_role = any(name in names for names in others)
        return not in_role and not re.fullmatch(self.not_characteristics, name, re.IGNORECASE)


def read_described(file):
    """The file, joined to its parcels if it needs them, and its suggested dictionary."""
    table = read_table(real_data_path(file.path), ReadOptions(**file.settings))
    dictionary = suggest_dictionary(table)
    if not file.joined_to:
        return table, dictionary
    other = read_table(real_data_path(file.joined_to))
    other_dictionary = suggest_dictionary(other)
    plan = suggest_join(table, other, dictionary, other_dictionary)
    table = join_tables(table, other, "parcels", plan, other_dictionary)
    known = joined_dictionary(table, dictionary, other_dictionary, "parcels")
    return table, suggest_dictionary(table, known)


def roles_of(dictionary):
    """Return the columns that a dictionary has in ROLES, written as an answer is."""
    roles = dictionary.roles
    meanings = ("property class", "living area", "lot size", "year built")
    names = [dictionary.find_all([meaning]) or [""] for meaning in meanings]
    first = ["+".join(roles.id), roles.price, roles.date or roles.year, roles.validity]
    return dict(zip(ROLES, [*first, roles.prior_value, *(n[0] for n in names)], strict=True))


def _new_york(title, path, area="GROSS SQUARE FEET"):
    parts = "BOROUGH+BLOCK+LOT"
    classes = "BUILDING CLASS CATEGORY|BUILDING CLASS AT PRESENT"
    roles = f"{parts}; SALE PRICE; SALE DATE; -; -; {classes}; {area}; LAND SQUARE FEET; YEAR BUILT"
    return RawFile(title, path, roles, "BLOCK|ADDRESS|APARTMENT NUMBER|.* AT TIME OF SALE")


def _milwaukee(year, name):
    key, area = ("Taxkey", "Fin_sqft") if year < 2019 else ("taxkey", "FinishedSqft")
    roles = f"{key}; Sale_price; Sale_date; -; -; PropType; {area}; Lotsize; Year_Built"
    return RawFile(f"Milwaukee, {year}", f"milwaukee/{name}.csv", roles, "PropertyID|Address")


RAW_FILES = (
    RawFile(
        "Ames",
        "ames/ames.csv",
        "PID; SalePrice; Yr Sold; Sale Condition; -; Bldg Type|MS SubClass; Gr Liv Area; Lot Area;"
        "Year Built",
        "Order|Mo Sold|Sale Type",
    ),
    _new_york("Bronx", "messy/nyc_bronx_2020.xls"),
    RawFile(
        "Broward",
        "messy/florida_broward_SDF16P202501.csv",
        "PARCEL_ID|STATE_PARCEL_ID; SALE_PRC; SALE_YR; QUAL_CD; -; DOR_UC; -; -; -",
        "ASMNT_YR|SAL.*|VI_CD|OR_.*|CLERK_NO|MULTI_PAR_SAL|.*_ID",
    ),
    RawFile(
        "Cambridge",
        "cambridge/sales_la3.csv",
        "Parcel Id; Sale Price; Sale Date; -|NAL Code; Prior Assessed Value|Current Assessed Value;"
        "Use Code; -; -; -",
        "Fiscal Year|Process|St .*|A/S Ratio|Location Id|ML",
    ),
    RawFile(
        "Charlottesville, joined to its houses",
        "charlottesville/sales.csv",
        "ParcelNumber; SaleAmount; SaleDate; -; CurrentAssessedValue; UseCode;"
        "SquareFootageFinishedLiving; LOTSQFT; YearBuilt",
        "Record.*|Street.*|Unit.*|BookPage",
        joined_to="charlottesville/parcels_joined.csv",
    ),
    RawFile(
        "Charlottesville, vacant",
        "charlottesville_gis/vacant_transfers.csv",
        "ParcelNumber; SaleAmount; SaleDate; -; Assessment2020; StateCode; -;"
        "Acreage|PolygonSqFt; -",
        "BookPage|ParcelsInSale|GPIN",
    ),
    RawFile(
        "Cook",
        "cook/cook_sales_assessed.csv",
        "PIN; SALE_PRICE; SALE_YEAR; -; ASSESSED_VALUE; -; -; -; -",
        "",
    ),
    RawFile(
        "DeWitt",
        "dewitt/dewitt_roll.csv",
        "pnum; lastSalePrice; lastSaleDate; -; esttcv; propclass; resb_floorarea; totalacres;"
        "resb_yearbuilt",
        ".*(val|value|price.*|(sev|ass|tax)_[0-9_]+)|AdjPRE.*|home.*|.*exempt.*|date.*|.*unit.*"
        "|prop(street|addr|sta).*",
    ),
    RawFile(
        "France",
        "messy/france_dvf_2020_pipe.txt",
        "-; Valeur fonciere; Date mutation; -; -; Type local|Code type local; Surface reelle bati;"
        "Surface terrain; -",
        "No .*|Nature mutation|B/T/Q|.*voie|[0-9]e(r|me) lot",
    ),
    RawFile(
        "King",
        "king/kc_house_data.csv",
        "id; price; date; -; -; -; sqft_living; sqft_lot; yr_built",
        "",
    ),
    RawFile(
        "Loudoun",
        "messy/loudoun_2023_sales.XLSX",
        "PARID; PRICE; RECORD DATE; SALE VERIFICATION; -; -|SALE TYPE; -; -; -",
        "#.*|SALE.*|INSTRUMENT#",
    ),
    RawFile(
        "Lyme, parcels",
        "lyme/parcels.csv",
        "PID|MBLU; Recent Sale Price; Recent Sale Date; -; Appraisal|Curr. App. Tot;"
        "Land Use Code|Description; -; Lot Size (acres); -",
        "Street.*|Lot|Unit|Sub|Book.*|Page|Assessment|LandA.*|Prev.*|Curr.*",
    ),
    RawFile(
        "Lyme, state study",
        "lyme/state_ratio_study_2021.csv",
        "-; Sale Price; -; Excl?; Assessed Value; PC; -; -; -",
        "Verno|Book.*|Page|Ratio",
    ),
    RawFile(
        "Lyme, transfers, joined to its buildings",
        "lyme/transfers.csv",
        "PID; Sale Price; Sale Date; Instrument; -; -|Model; Living Area; -; Year Built",
        "Certificate|Book.*|Page|Building #|Replacement Cost|Value after.*|Records in.*",
        joined_to="lyme/buildings.csv",
    ),
    *(_milwaukee(year, f"{year}-property-sales-data") for year in range(2013, 2020)),
    _milwaukee(2020, "armslengthsales_2020_valid"),
    _milwaukee(2021, "armslengthsales_2021_valid"),
    _milwaukee(2022, "armslengthsales_2022_valid_20230404"),
    _milwaukee(2023, "armslengthsales_2023_valid"),
    RawFile(
        "New South Wales, with no header",
        "messy/nsw_valuer_general_2001_semicolon.dat",
        "Column 3; Column 16; Column 14|Column 15; -; -; -|Column 18|Column 19; -; Column 12; -",
        "Column ([145789]|2[45])",
        settings={"starts_with": "B"},
    ),
    _new_york("New York, vacant", "vacant/nyc_vacant_land.csv", "-|GROSS SQUARE FEET"),
    RawFile(
        "Northampton",
        "massgis/northampton_proposed_values.csv",
        "PARCEL ID; SALE PRICE; SALE DATE; V; PROPOSED VALUE; LUC; -; CALCACRES; -",
        "ST.*|SALETYPE|REVCODE|.* VALUE",
    ),
    RawFile(
        "Pittsfield, cost study",
        "pittsfield/ecf_sales_2026.csv",
        "parcel; sale_price|adj_sale; sale_date; -; -; -; -; -; -",
        "land.*|bldg_residual|cost_manual|ecf",
    ),
    RawFile(
        "Pittsfield, land study",
        "pittsfield/land_sales_2026.csv",
        "parcel; sale_price|adj_sale; sale_date; terms; -; -; -; acres; -",
        ".*land.*",
    ),
    RawFile(
        "Seattle",
        "seattle/seattle_sales.csv",
        "pinx; sale_price; sale_date; -; -; use_type; tot_sf; lot_sf; -",
        "sale_id",
    ),
    RawFile(
        "Southampton",
        "massgis/southampton_assess.csv",
        "PROP_ID; LS_PRICE; LS_DATE; -; TOTAL_VAL; USE_CODE; RES_AREA; LOT_SIZE; YEAR_BUILT",
        ".*_(ID|VAL)|LS_.*|FY|SITE_ADDR|ADDR_NUM|FULL_STR|LOCATION",
    ),
    _new_york("Staten Island", "messy/nyc_statenisland_2024.xlsx"),
)

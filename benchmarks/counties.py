"""The real counties on which the market model and its peer are compared."""

import tomllib

import pandas as pd

from tests.support.real_data import real_data_path, real_spec_path


def _from_spec(name, path):
    spec = tomllib.loads(real_spec_path(f"{name}-market").read_text())
    blanks = {"keep_default_na": False, "na_values": [""]}
    return pd.read_csv(real_data_path(path), dtype={spec["id"]: str}, **blanks), spec


def _market(parcel, price, date, terms, **place):
    return {"form": "market", "id": parcel, "price": price, "date": date, "terms": terms, **place}


def ames():
    sales, spec = _from_spec("ames", "ames/ames.csv")
    months = {"year": sales["Yr Sold"], "month": sales["Mo Sold"], "day": 1}
    sales = sales.assign(day=pd.to_datetime(pd.DataFrame(months)))
    return sales[sales["Sale Condition"] == "Normal"], spec


def king():
    sales, spec = _from_spec("king", "king/kc_house_data.csv")
    return sales.assign(day=pd.to_datetime(sales["date"])), spec


def seattle():
    sales = pd.read_csv(real_data_path("seattle/seattle_sales.csv"))
    terms = [
        "use_type",
        "category(area)",
        "lot_sf",
        "wfnt",
        "bldg_grade",
        "tot_sf",
        "beds",
        "baths",
        "age",
        "eff_age",
    ]
    spec = _market(
        "pinx", "sale_price", "sale_date", terms, latitude="latitude", longitude="longitude"
    )
    return sales.assign(day=pd.to_datetime(sales["sale_date"])), spec


def charlottesville():
    """From 2016 on, one parcel to the deed, with the house built.

    There is no validity code, so a price under half or over twice the assessment is left out.
    """
    transfers = pd.read_csv(
        real_data_path("charlottesville/sales.csv"), dtype={"ParcelNumber": str}
    )
    houses = pd.read_csv(
        real_data_path("charlottesville/parcels_joined.csv"),
        dtype={"ParcelNumber": str},
        na_values="No dat",
    )
    transfers["day"] = pd.to_datetime(transfers["SaleDate"].str[:10])
    alone = ~transfers.duplicated(["BookPage", "day"], keep=False)
    kept = transfers[alone & (transfers["day"] >= "2016")]
    sales = kept[["ParcelNumber", "SaleAmount", "day"]].join(
        houses.set_index("ParcelNumber"), on="ParcelNumber", how="inner"
    )
    terms = [
        "Style",
        "Grade",
        "Roof",
        "Flooring",
        "Heating",
        "Fireplace",
        "YearBuilt",
        "TotalRooms",
        "Bedrooms",
        "HalfBathrooms",
        "FullBathrooms",
        "BasementGarage",
        "Basement",
        "FinishedBasement",
        "BasementType",
        "ExternalWalls",
        "NumberOfStories",
        "SquareFootageFinishedLiving",
        "LOTSQFT",
        "Zoning",
        "category(MapPage)",
    ]
    spec = _market(
        "ParcelNumber", "SaleAmount", "day", terms, latitude="Latitude", longitude="Longitude"
    )
    plausible = (sales["SaleAmount"] / sales["CurrentAssessedValue"]).between(0.5, 2)
    return sales[plausible & (sales["YearBuilt"] <= sales["day"].dt.year)], spec


def milwaukee():
    """Houses sold in 2022 and 2023. There are no coordinates."""
    files = ("armslengthsales_2022_valid_20230404.csv", "armslengthsales_2023_valid.csv")
    codes = {"taxkey": str, "nbhd": str}
    sales = pd.concat(
        [pd.read_csv(real_data_path(f"milwaukee/{name}"), dtype=codes) for name in files],
        ignore_index=True,
    )
    terms = [
        "category(District)",
        "category(nbhd)",
        "Style",
        "Extwall",
        "Stories",
        "Year_Built",
        "Rooms",
        "FinishedSqft",
        "Units",
        "Bdrms",
        "Fbath",
        "Hbath",
        "Lotsize",
    ]
    sales = sales.assign(day=pd.to_datetime(sales["Sale_date"]))
    spec = _market("taxkey", "Sale_price", "Sale_date", terms)
    return sales[sales["PropType"] == "Residential"], spec


COUNTIES = {load.__name__: load for load in (ames, king, seattle, charlottesville, milwaukee)}

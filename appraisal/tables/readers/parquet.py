from appraisal.tables.readers.isolated.parquet import read_parquet as read_parquet  # noqa: E402, E501, F401, I001, RUF100  # fmt: skip  # BRIDGE

__all__ = ["read_parquet"]  # BRIDGE

"""The one reader of files and CSV bodies: CSV, TSV, Parquet, Excel and JSON Lines, wide or long."""

from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.reader import Table, TableFile, read_table

__all__ = ["Table", "TableFile", "TableOptions", "read_table"]

"""Reports: their content as plain data, which pages, documents and workbooks all show."""

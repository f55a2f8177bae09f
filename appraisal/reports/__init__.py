"""Reports. Their content is plain data, which pages, the terminal, HTML and workbooks all show."""

"""Write tables as CSV and as Excel workbooks."""

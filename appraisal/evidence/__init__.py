"""The evidence for one parcel's value: line items, comparable sales and equity comparables."""

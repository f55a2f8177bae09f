"""Time trends in the market, and the adjustment of prices for them."""

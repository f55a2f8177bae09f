from appraisal.approaches.sales_used import check_price_unit as check_price_unit  # BRIDGE

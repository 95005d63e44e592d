VACUUM (ANALYZE) region, nation, supplier, customer, part, partsupp, orders, lineitem;

-- The numbers of the consistency conditions, clause 3.3.2, that do not hold.
-- As written there, the 11th holds only until the first delivery. Here it counts the deliveries.
WITH by_order AS (
    SELECT w, d, o, o_c_id AS c, o_ol_cnt, o_carrier_id, is_new, lines, lines_delivered, delivered
    FROM (SELECT o_w_id AS w, o_d_id AS d, o_id AS o, o_c_id, o_ol_cnt, o_carrier_id FROM orders) heads
    FULL JOIN (
        SELECT ol_w_id AS w, ol_d_id AS d, ol_o_id AS o, count(*) AS lines,
            count(ol_delivery_d) AS lines_delivered,
            sum(ol_amount) FILTER (WHERE ol_delivery_d IS NOT NULL) AS delivered
        FROM order_line GROUP BY 1, 2, 3) their_lines USING (w, d, o)
    FULL JOIN (
        SELECT no_w_id AS w, no_d_id AS d, no_o_id AS o, true AS is_new FROM new_order) waiting
        USING (w, d, o)
), by_customer AS (
    SELECT w, d, c_balance, c_ytd_payment, c_delivery_cnt, coalesce(delivered, 0) AS delivered, paid
    FROM (SELECT c_w_id AS w, c_d_id AS d, c_id AS c, c_balance, c_ytd_payment, c_delivery_cnt
          FROM customer) customers
    FULL JOIN (SELECT w, d, c, sum(delivered) AS delivered FROM by_order GROUP BY 1, 2, 3) bought
        USING (w, d, c)
    FULL JOIN (
        SELECT h_c_w_id AS w, h_c_d_id AS d, h_c_id AS c, sum(h_amount) AS paid
        FROM history GROUP BY 1, 2, 3) payments USING (w, d, c)
), by_district AS (
    SELECT * FROM (SELECT d_w_id AS w, d_id AS d, d_ytd, d_next_o_id FROM district) districts
    FULL JOIN (
        SELECT w, d, max(o) FILTER (WHERE c IS NOT NULL) AS last_order, count(c) AS order_count,
            sum(o_ol_cnt) AS lines_ordered, sum(lines) AS lines, count(is_new) AS new_count,
            min(o) FILTER (WHERE is_new) AS first_new, max(o) FILTER (WHERE is_new) AS last_new
        FROM by_order GROUP BY 1, 2) their_orders USING (w, d)
    FULL JOIN (SELECT h_w_id AS w, h_d_id AS d, sum(h_amount) AS paid FROM history GROUP BY 1, 2) payments
        USING (w, d)
    FULL JOIN (SELECT w, d, sum(c_delivery_cnt) AS deliveries FROM by_customer GROUP BY 1, 2) customers
        USING (w, d)
), by_warehouse AS (
    SELECT * FROM (SELECT w_id AS w, w_ytd FROM warehouse) warehouses
    FULL JOIN (SELECT w, sum(d_ytd) AS d_ytd, sum(paid) AS paid FROM by_district GROUP BY 1) districts
        USING (w)
)
SELECT number FROM (VALUES
    (1, EXISTS (SELECT FROM by_warehouse WHERE w_ytd IS DISTINCT FROM d_ytd)),
    (2, EXISTS (SELECT FROM by_district
                WHERE d_next_o_id - 1 IS DISTINCT FROM last_order OR last_new <> last_order)),
    (3, EXISTS (SELECT FROM by_district WHERE last_new - first_new + 1 <> new_count)),
    (4, EXISTS (SELECT FROM by_district WHERE lines_ordered IS DISTINCT FROM lines)),
    (5, EXISTS (SELECT FROM by_order WHERE (o_carrier_id IS NULL) <> (is_new IS NOT NULL))),
    (6, EXISTS (SELECT FROM by_order WHERE o_ol_cnt IS DISTINCT FROM lines)),
    (7, EXISTS (SELECT FROM by_order
                WHERE lines_delivered <> CASE WHEN o_carrier_id IS NULL THEN 0 ELSE lines END)),
    (8, EXISTS (SELECT FROM by_warehouse WHERE w_ytd IS DISTINCT FROM paid)),
    (9, EXISTS (SELECT FROM by_district WHERE d_ytd IS DISTINCT FROM paid)),
    (10, EXISTS (SELECT FROM by_customer WHERE c_balance IS DISTINCT FROM delivered - paid)),
    (11, EXISTS (SELECT FROM by_district
                 WHERE order_count - new_count IS DISTINCT FROM 2100 + deliveries)),
    (12, EXISTS (SELECT FROM by_customer WHERE c_balance + c_ytd_payment IS DISTINCT FROM delivered))
) conditions (number, broken)
WHERE broken ORDER BY number

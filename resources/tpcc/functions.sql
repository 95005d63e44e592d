-- The five transactions of the TPC-C specification, clauses 2.4 to 2.8, under READ COMMITTED.
-- Each returns the gist of what its terminal would show.

-- Clause 4.3.2.3.
CREATE FUNCTION last_name(n integer) RETURNS text LANGUAGE sql IMMUTABLE
RETURN ('{BAR,OUGHT,ABLE,PRI,PRES,ESE,ANTI,CALLY,ATION,EING}'::text[])[n / 100 + 1]
    || ('{BAR,OUGHT,ABLE,PRI,PRES,ESE,ANTI,CALLY,ATION,EING}'::text[])[n / 10 % 10 + 1]
    || ('{BAR,OUGHT,ABLE,PRI,PRES,ESE,ANTI,CALLY,ATION,EING}'::text[])[n % 10 + 1];

CREATE FUNCTION uniform(low integer, high integer) RETURNS integer LANGUAGE sql
RETURN low + floor(random() * (high - low + 1))::integer;

-- Of the customers with this last name, the middle one by first name.
CREATE FUNCTION customer_named(w integer, d integer, surname integer) RETURNS integer
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT (array_agg(c_id ORDER BY c_first))[(count(*) + 1) / 2] FROM customer
            WHERE c_w_id = w AND c_d_id = d AND c_last = last_name(surname));
END $$;

-- pgbench has no loops, so the lines are drawn here, from a seed of its own.
-- Returns the total, or -1 if an item does not exist. The client then rolls back.
CREATE FUNCTION new_order(w integer, d integer, c integer, warehouses integer, seed integer)
RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    lines integer; items integer[]; suppliers integer[];
    o integer; taxes numeric; district_tax numeric; buyer record;
    line record; article record; supply record; total numeric := 0; brands text := '';
BEGIN
    PERFORM setseed(seed / 2147483648.0::float8);
    lines := uniform(5, 15);
    FOR n IN 1..lines LOOP
        items[n] := ((uniform(0, 8191) | uniform(1, 100000)) + 4000) % 100000 + 1;
        suppliers[n] := CASE WHEN uniform(1, 100) > 1 THEN w
                             ELSE (w - 1 + uniform(1, warehouses - 1)) % warehouses + 1 END;
    END LOOP;
    IF uniform(1, 100) = 1 THEN
        items[lines] := 100001;
    END IF;

    SELECT w_tax INTO STRICT taxes FROM warehouse WHERE w_id = w;
    SELECT c_discount, c_last, c_credit INTO STRICT buyer FROM customer
    WHERE c_w_id = w AND c_d_id = d AND c_id = c;
    UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE d_w_id = w AND d_id = d
    RETURNING d_next_o_id - 1, d_tax INTO STRICT o, district_tax;
    INSERT INTO orders VALUES (w, d, o, c, localtimestamp, NULL, lines, (w = ALL (suppliers))::integer);
    INSERT INTO new_order VALUES (w, d, o);

    -- All orders lock their stock in one order, so none deadlock. The unused item comes last.
    FOR line IN
        SELECT i, supplier, n, uniform(1, 10) AS quantity
        FROM unnest(items, suppliers) WITH ORDINALITY AS drawn (i, supplier, n) ORDER BY i, supplier
    LOOP
        SELECT i_price, i_name, i_data INTO article FROM item WHERE i_id = line.i;
        IF NOT FOUND THEN
            RETURN -1;
        END IF;
        UPDATE stock SET
            s_quantity = s_quantity - line.quantity
                + CASE WHEN s_quantity >= line.quantity + 10 THEN 0 ELSE 91 END,
            s_ytd = s_ytd + line.quantity,
            s_order_cnt = s_order_cnt + 1,
            s_remote_cnt = s_remote_cnt + (line.supplier <> w)::integer
        WHERE s_w_id = line.supplier AND s_i_id = line.i
        RETURNING s_data, CASE d
            WHEN 1 THEN s_dist_01 WHEN 2 THEN s_dist_02 WHEN 3 THEN s_dist_03 WHEN 4 THEN s_dist_04
            WHEN 5 THEN s_dist_05 WHEN 6 THEN s_dist_06 WHEN 7 THEN s_dist_07 WHEN 8 THEN s_dist_08
            WHEN 9 THEN s_dist_09 ELSE s_dist_10 END AS info
        INTO STRICT supply;
        INSERT INTO order_line VALUES (w, d, o, line.n, line.i, line.supplier, NULL, line.quantity,
                                       line.quantity * article.i_price, supply.info);
        total := total + line.quantity * article.i_price;
        brands := brands || CASE WHEN article.i_data LIKE '%ORIGINAL%'
                                  AND supply.s_data LIKE '%ORIGINAL%' THEN 'B' ELSE 'G' END;
    END LOOP;
    RETURN round(total * (1 - buyer.c_discount) * (1 + taxes + district_tax), 2);
END $$;

-- Here and in order_status, a customer `c` of 0 is found by the surname.
CREATE FUNCTION payment(
    w integer, d integer, home_w integer, home_d integer, c integer, surname integer, cents integer)
RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    amount numeric := cents * 0.01; house record; area record; payer record;
BEGIN
    IF c = 0 THEN
        c := customer_named(home_w, home_d, surname);
    END IF;
    UPDATE warehouse SET w_ytd = w_ytd + amount WHERE w_id = w
    RETURNING w_name, w_street_1, w_street_2, w_city, w_state, w_zip INTO STRICT house;
    UPDATE district SET d_ytd = d_ytd + amount WHERE d_w_id = w AND d_id = d
    RETURNING d_name, d_street_1, d_street_2, d_city, d_state, d_zip INTO STRICT area;
    UPDATE customer SET
        c_balance = c_balance - amount,
        c_ytd_payment = c_ytd_payment + amount,
        c_payment_cnt = c_payment_cnt + 1,
        c_data = CASE WHEN c_credit = 'GC' THEN c_data
                      ELSE left(concat_ws(' ', c, home_d, home_w, d, w, amount, c_data), 500) END
    WHERE c_w_id = home_w AND c_d_id = home_d AND c_id = c
    RETURNING c_first, c_middle, c_last, c_street_1, c_street_2, c_city, c_state, c_zip, c_phone,
        c_since, c_credit, c_credit_lim, c_discount, c_balance
    INTO STRICT payer;
    INSERT INTO history
    VALUES (home_w, home_d, c, w, d, localtimestamp, amount, house.w_name || '    ' || area.d_name);
    RETURN payer.c_balance;
END $$;

CREATE FUNCTION order_status(w integer, d integer, c integer, surname integer)
RETURNS SETOF order_line LANGUAGE plpgsql STABLE AS $$
DECLARE
    buyer record; latest record;
BEGIN
    IF c = 0 THEN
        c := customer_named(w, d, surname);
    END IF;
    SELECT c_balance, c_first, c_middle, c_last INTO STRICT buyer FROM customer
    WHERE c_w_id = w AND c_d_id = d AND c_id = c;
    SELECT o_id, o_entry_d, o_carrier_id INTO STRICT latest FROM orders
    WHERE o_w_id = w AND o_d_id = d AND o_c_id = c ORDER BY o_id DESC LIMIT 1;
    RETURN QUERY SELECT * FROM order_line WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id = latest.o_id;
END $$;

-- Returns how many of the ten districts had an order to deliver.
CREATE FUNCTION delivery(w integer, carrier integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    o integer; c integer; amount numeric; delivered integer := 0;
BEGIN
    FOR d IN 1..10 LOOP
        -- If another delivery is taking the oldest, this waits for it and takes the next.
        SELECT no_o_id INTO o FROM new_order WHERE no_w_id = w AND no_d_id = d
        ORDER BY no_o_id LIMIT 1 FOR UPDATE;
        CONTINUE WHEN NOT FOUND;
        DELETE FROM new_order WHERE no_w_id = w AND no_d_id = d AND no_o_id = o;
        UPDATE orders SET o_carrier_id = carrier WHERE o_w_id = w AND o_d_id = d AND o_id = o
        RETURNING o_c_id INTO STRICT c;
        WITH lines AS (
            UPDATE order_line SET ol_delivery_d = localtimestamp
            WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id = o RETURNING ol_amount)
        SELECT sum(ol_amount) INTO amount FROM lines;
        UPDATE customer SET c_balance = c_balance + amount, c_delivery_cnt = c_delivery_cnt + 1
        WHERE c_w_id = w AND c_d_id = d AND c_id = c;
        delivered := delivered + 1;
    END LOOP;
    RETURN delivered;
END $$;

-- As a join, this might scan a warehouse's whole stock at one page size and not at another.
CREATE FUNCTION stock_level(w integer, d integer, threshold integer) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    o integer;
BEGIN
    SELECT d_next_o_id INTO STRICT o FROM district WHERE d_w_id = w AND d_id = d;
    RETURN (SELECT count(DISTINCT ol_i_id) FROM order_line
            WHERE ol_w_id = w AND ol_d_id = d AND ol_o_id >= o - 20 AND ol_o_id < o
                AND (SELECT s_quantity FROM stock WHERE s_w_id = w AND s_i_id = ol_i_id) < threshold);
END $$;

LAYERS = (
    *("wal_bytes", "pg_wal_write_bytes", "pg_data_write_bytes", "device_write_bytes"),
    *("wal_device_write_bytes", "data_device_write_bytes", "device_read_bytes"),
)

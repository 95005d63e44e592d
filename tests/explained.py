"""Gives synthetic records the waits and relations that a timed run records."""


def add_details(record):
    """An `edit` for `make_study`. Large pages wait longer for reads, and small ones use TOAST."""
    if not any(one["metric"] == "tps" for one in record["measurements"]):
        return
    data = int(record["cell"]["data_block_kb"])
    shares = {"IO:DataFileRead": 0.06 * data**0.6, "IO:WalSync": 0.2, "LWLock:WALWrite": 0.1}
    if record["round"] == 1:
        shares["Lock:extend"] = 0.009
    shares["CPU"] = 1 - sum(shares.values())
    heap, toast = (20e6, 110e6) if data < 8 else (100e6, 0)
    record["details"] = {
        "waits": [
            {"wait": wait, "share": share, "samples": round(1000 * share)}
            for wait, share in shares.items()
        ],
        "relations": [
            {"relation": "docs", "part": part, "bytes_before": int(size), "bytes_after": int(size)}
            for part, size in (("heap", heap), ("toast", toast), ("docs_pkey", 5e6))
        ],
    }

"""Bounds set well above real use. Past one, tbsummary refuses instead of exhausting the machine."""

RECORD_BYTES = 1 << 30
TAGS = 100_000
FOLDER_DEPTH = 100

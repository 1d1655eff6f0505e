"""BigQuery."""

from __future__ import annotations

import re

from dtree_rs.export.sql.dialects.other import OtherDialect

_FORBIDDEN_IN_COLUMN_NAMES = re.compile(r"[^\w &%=+:'<>#|-]")


class BigQuery(OtherDialect):
    max_name_bytes = 300

    def valid_name(self, wanted: str) -> str:
        return _FORBIDDEN_IN_COLUMN_NAMES.sub("_", super().valid_name(wanted))

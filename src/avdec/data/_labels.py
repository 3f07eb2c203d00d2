"""Data sets that were pickled before `Catalog` name this module. See `_rows`."""


class Labels:
    pass

"""Every way of listing media. The data set, both jobs and `avdec check` all go through here.

`sources.read_rows` tells what kind of source it has been given. The reader of that kind makes
blocks of cells, a `schema.Schema` says what each column stands for, and `builder.Builder` checks
the cells and adds them to `rows.Rows`.
"""

"""Runs at the start of every Python under `avdec run`, and then the module that it hides."""

import _avdec_switch

try:
    _avdec_switch.import_hidden("sitecustomize")
finally:
    if not _avdec_switch.has_avdec():
        _avdec_switch.step_aside("avdec is not installed there")

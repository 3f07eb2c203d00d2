"""decord's VideoLoader, which can be imported and not used."""

from avdec.compat._common import unsupported

VideoLoader = unsupported("decord.VideoLoader", "use avdec.data.ClipLoader")

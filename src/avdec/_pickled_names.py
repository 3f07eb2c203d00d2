"""Where pickles of earlier releases look for classes that have moved. Never remove a line."""

from avdec._api import decoder, energon_results, info, sampling, webdataset
from avdec._base import errors, staging
from avdec._base.former_names import keep_module_name
from avdec._sources import remote

keep_module_name("avdec._jobs.staging", DiskFullError=staging.DiskFullError)
keep_module_name("avdec._remote", RemoteFile=remote.RemoteFile)
keep_module_name("avdec._sampling", _NoDuration=sampling._NoDuration)
keep_module_name(
    "avdec._errors",
    IndexContradicted=errors.IndexContradicted,
    InternalError=errors.InternalError,
    OutOfRange=errors.OutOfRange,
    UsageError=errors.UsageError,
)

# A pickled method, as in `partial(AVDecoder.frames, num=8)`, names the class that defined it.
keep_module_name("avdec._decoder", AVDecoder=decoder.AVDecoder)
keep_module_name("avdec._decoder_base", DecoderBase=decoder.AVDecoder)
keep_module_name("avdec._energon_methods", EnergonMethods=decoder.AVDecoder)
keep_module_name("avdec._energon_types", AVMetadata=energon_results.AVMetadata)
keep_module_name("avdec._info", MediaInfo=info.MediaInfo)
keep_module_name("avdec._webdataset", AVWebdatasetDecoder=webdataset.AVWebdatasetDecoder)

"""Where pickles of earlier releases look for classes that have moved. Never remove a line."""

from avdec._base.former_names import keep_module_name
from avdec._base.staging import DiskFullError
from avdec._jobs.text_file import ListError

keep_module_name("avdec.preencode._staging", DiskFullError=DiskFullError)
keep_module_name("avdec.preencode._text_file", ListError=ListError)

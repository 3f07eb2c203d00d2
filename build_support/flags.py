"""The compiler's flags, for the extension and its tests alike.

AVDEC_STRICT=1 makes warnings errors; AVDEC_SANITIZE names sanitizers.
"""

import os

# Fusing products with sums would make pixels depend on the processor.
COMPILE = ["-O3", "-ffp-contract=off", "-Wall", "-Wextra", "-pthread"]
LINK = ["-pthread"]
if os.environ.get("AVDEC_STRICT"):
    COMPILE += ["-Werror"]
if sanitizers := os.environ.get("AVDEC_SANITIZE"):
    COMPILE += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-O1", "-g1"]
    COMPILE += ["-DAVDEC_SANITIZED", "-D_GLIBCXX_ASSERTIONS"]
    LINK += [f"-fsanitize={sanitizers}"]

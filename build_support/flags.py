"""The compiler's flags, for the extension and its tests alike.

AVDEC_STRICT=1 makes warnings errors; AVDEC_SANITIZE names sanitizers.
"""

import os

# Fusing products with sums would make pixels depend on the processor.
COMPILE = ["-std=c++20", "-O3", "-ffp-contract=off", "-fvisibility=hidden", "-g0", "-pthread"]
COMPILE += ["-Wall", "-Wextra"]
LINK = ["-pthread", "-ldl"]
if os.environ.get("AVDEC_STRICT"):
    COMPILE += ["-Werror"]
if sanitizers := os.environ.get("AVDEC_SANITIZE"):
    COMPILE += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-O1", "-g1"]
    COMPILE += ["-D_GLIBCXX_ASSERTIONS"]
    LINK += [f"-fsanitize={sanitizers}"]

#!/usr/bin/env bash
# Runs the C++ tests, and then pytest, on a build with sanitizers. Arguments go to pytest.
# SANITIZERS=thread picks ThreadSanitizer instead of ASan and UBSan.
set -euo pipefail
python=${PYTHON:-python3}
sanitizers=${SANITIZERS:-address,undefined}
folder=$PWD/build/sanitize-${sanitizers%%,*}
runtime=$([ "$sanitizers" = thread ] && echo libtsan.so || echo libasan.so)

AVDEC_FFMPEG_MAJORS=$("$python" build_support/headers.py --installed-major) \
  AVDEC_SANITIZE=$sanitizers "$python" setup.py --quiet build --build-base "$folder" --build-lib "$folder/lib"
AVDEC_SANITIZE=$sanitizers make --no-print-directory -j"$(nproc)" -f tests/core/Makefile \
  PYTHON="$python" BUILD="${folder#"$PWD"/}/core"
"$python" -m compileall -q "$folder/lib"
export AVDEC_CORE_BUILD=$folder/core

# Python is not instrumented, so the runtime has to be loaded first, and libstdc++ with it for
# exceptions to work. Python never frees everything, so leaks are left to the soak test.
preload="$(g++ -print-file-name=$runtime) $(g++ -print-file-name=libstdc++.so)"
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:alloc_dealloc_mismatch=0
export UBSAN_OPTIONS=print_stacktrace=1
# GCC 12's runtime guesses the size of a new thread's storage, and now and then dies of the guess.
export TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1:intercept_tls_get_addr=0
"$AVDEC_CORE_BUILD/unit_tests"
PYTHONPATH=$folder/lib LD_PRELOAD=$preload \
  "$python" -m pytest -q -n 2 --dist worksteal --capture=sys "$@"

"""`avdec run` and `avdec.compat.install`, beside the real decord and torchcodec."""

import json
import os
import signal
import subprocess
import sys
import venv

import pytest
from support.reference import SAMPLES

pytestmark = pytest.mark.integration

RUN = [sys.executable, "-m", "avdec", "run"]
OURS = "avdec.compat.decord.video_reader"

_WORKERS = f"""
import multiprocessing, subprocess, sys

def reader_module(_=None):
    import decord
    assert len(decord.VideoReader({str(SAMPLES / "sync.mp4")!r})) == 100
    return decord.VideoReader.__module__

if __name__ == "__main__":
    if sys.argv[1:] == ["install"]:
        import avdec
        avdec.compat.install()
    for method in "spawn", "forkserver", "fork":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(reader_module), flush=True)
    child = "import decord; print(decord.VideoReader.__module__)"
    subprocess.run(f"cd / && {{sys.executable}} -c '{{child}}'", shell=True, check=True)
    print(reader_module())
"""


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def run_python(code, *flags, **options):
    return output_of(*RUN, *flags, "--", sys.executable, "-c", code, **options)


@pytest.mark.parametrize("way", ["run", "install"])
def test_workers_and_subprocesses_get_the_drop_in(way, tmp_path):
    (script := tmp_path / "train.py").write_text(_WORKERS)
    launcher = [*RUN, "--"] if way == "run" else []
    assert output_of(*launcher, sys.executable, script, way).split() == [OURS] * 5


def test_each_rank_of_torchrun_gets_the_drop_in(tmp_path):
    (script := tmp_path / "train.py").write_text(
        "import decord, os\nopen(os.environ['RANK'], 'w').write(decord.VideoReader.__module__)"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node=2"]
    loopback = ["--rdzv_backend=c10d", "--rdzv_endpoint=127.0.0.1:0", "--local_addr=127.0.0.1"]
    output_of(*RUN, "--", *torchrun, *loopback, script, cwd=tmp_path)
    assert [(tmp_path / rank).read_text() for rank in "01"] == [OURS] * 2


def test_probes_find_them_where_nothing_is_installed():
    code = """
import importlib.metadata as metadata, importlib.util
for name in "decord", "torchcodec":
    print(bool(importlib.util.find_spec(name)), metadata.version(name))
    print(*metadata.packages_distributions()[name])
"""
    found = output_of(*RUN, "--", sys.executable, "-S", "-c", code)  # without site-packages
    assert found.split() == ["True", "0.6.0", "decord", "True", "1.0.0", "torchcodec"]


def test_every_way_to_import_gives_the_same_classes():
    code = """
import importlib.metadata, importlib.util, pickle
from torchcodec.decoders._video_decoder import VideoDecoder
import decord._ffi.base, decord.bridge, torchcodec._core
from decord.video_reader import VideoReader
from avdec import compat
assert VideoReader is decord.VideoReader is compat.decord.VideoReader
assert VideoDecoder is torchcodec.decoders.VideoDecoder is compat.torchcodec.decoders.VideoDecoder
assert pickle.loads(pickle.dumps(VideoDecoder)) is VideoDecoder
for module, name in (decord, "decord"), (torchcodec, "torchcodec"):
    assert importlib.util.find_spec(name) and module.__version__ == importlib.metadata.version(name)
print("same")
"""
    assert run_python(code) == "same\n"


@pytest.mark.parametrize(
    ("names", "expected"),
    [("decord", "True False"), ("torchcodec", "False True"), ("TorchCodec, decord", "True True")],
)
def test_only_what_is_named_is_replaced(names, expected):
    code = """
from importlib.util import find_spec
print(*("_paths" in find_spec(name).origin for name in ("decord", "torchcodec")))
"""
    assert run_python(code, "--replace", names).strip() == expected


def test_the_users_own_path_and_sitecustomize_keep_working(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customized')")
    (tmp_path / "mine.py").write_text("print('mine')")
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    code = "import mine, decord; print(decord.VideoReader.__module__)"
    found = run_python(code, env=os.environ | {"PYTHONPATH": paths}).split()
    assert found[-3:] == ["customized", "mine", OURS]


def test_the_command_gets_its_arguments_input_and_environment_unchanged():
    code = "import json, os, sys; print(json.dumps([sys.argv[1:], input(), dict(os.environ)]))"
    command = [sys.executable, "-c", code, "--", "--replace", "-h", "a b", "", "$HOME"]
    ours, plain = (json.loads(output_of(*run, *command, input="hi")) for run in ([*RUN, "--"], []))
    ours[2]["PYTHONPATH"] = plain[2]["PYTHONPATH"] = None
    assert ours == plain


@pytest.fixture
def other_python(tmp_path):
    """Of an environment without avdec, which has a decord of its own and no torchcodec."""
    venv.create(tmp_path, symlinks=True)
    [packages] = tmp_path.glob("lib/*/site-packages")
    (packages / "decord").mkdir()
    (packages / "decord/__init__.py").write_text("from . import bridge")
    (packages / "decord/bridge.py").write_text("name = 'its own'")
    (packages / "decord-0.4.dist-info").mkdir()
    (packages / "decord-0.4.dist-info/METADATA").write_text("Name: decord\nVersion: 0.4")
    return tmp_path / "bin/python"


def test_another_environment_keeps_what_it_has_and_lacks(other_python):
    code = f"""
import importlib.metadata, importlib.util, subprocess
print(importlib.util.find_spec("torchcodec"), importlib.metadata.version("decord"))
import decord.bridge
print(decord.bridge.name, flush=True)
subprocess.run([{sys.executable!r}, "-c", "import decord; print(decord.VideoReader.__module__)"])
"""
    done = subprocess.run([*RUN, other_python, "-c", code], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["None 0.4", "its own", OURS]
    notice = f"avdec: {other_python} keeps its own decord: avdec is not installed there\n"
    assert done.stderr == notice


def test_another_environment_keeps_its_decord_behind_a_launchers_sitecustomize(
    other_python, tmp_path
):
    (tmp_path / "sitecustomize.py").touch()
    code = "import decord.bridge; print(decord.bridge.name)"
    script = f"PYTHONPATH={tmp_path}:$PYTHONPATH {other_python} -c '{code}'"
    assert output_of(*RUN, "sh", "-c", script) == "its own\n"


def test_a_script_without_a_first_line_goes_to_the_shell(tmp_path):
    (script := tmp_path / "train").write_text('echo "$0" "$@"')
    script.chmod(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert output_of(*RUN, "train", "a=b", env=variables) == f"{script} a=b\n"


def test_the_exit_status_is_the_commands():
    assert subprocess.run([*RUN, "sh", "-c", "exit 7"]).returncode == 7


@pytest.mark.parametrize("name", ["SIGTERM", "SIGUSR1", "SIGPIPE"])
def test_a_signal_reaches_the_command(name):
    command = [*RUN, "--", "sh", "-c", "echo ready; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[name])
    assert process.returncode == -signal.Signals[name]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--"], 2, "give a command"),
        (["--replace", "opencv", "--", "true"], 2, "not for 'opencv'"),
        (["--replace", "", "--", "true"], 2, "not for ''"),
        (["--", "no-such-program"], 127, "cannot run no-such-program: No such file"),
        (["--", __file__], 126, "Permission denied"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, status, message):
    done = subprocess.run([*RUN, *arguments], capture_output=True, text=True)
    assert done.returncode == status
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_install_refuses_once_the_real_library_is_imported():
    code = "import avdec, decord; avdec.compat.install('decord')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "RuntimeError: decord is in use already" in done.stderr

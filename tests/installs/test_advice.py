"""Advice fits the platform, the Python and the release, whether a check or a log tells them."""

import pytest

from lt_doctor import shell
from lt_doctor.rules import sizes
from lt_doctor.rules.install import building, libraries, python, wheels


def facts(version="3.11.7", platform="linux x86_64", numpy="1.26.4", mxnet="1.9.1", needs=(), **more):
    others = [{"name": "other", "version": "1", "needs": list(needs)}]
    return {
        "python": {"version": version, "platform": platform, "site_packages": "/site", "dependents": others},
        "numpy": {"version": numpy},
        "mxnet": {"version": mxnet, "features": {}},
        **more,
    }


def commands(*remedies):
    return "\n".join(shell.join(command) for remedy in remedies for command in remedy.commands)


def said(*remedies):
    return "\n".join([*(remedy.text for remedy in remedies), commands(*remedies)])


@pytest.mark.parametrize(
    ("given", "steps"),
    [
        ({"needs": ["numpy>=1.20"]}, ["numpy==1.23.5"]),
        ({"needs": ["numpy>=1.26; python_version >= '3.12'"]}, ["numpy==1.23.5"]),
        ({"needs": ["numpy>=1.*.x"]}, ["numpy==1.23.5"]),
        ({"needs": ["numpy>=1.26"]}, [".pth"]),
        ({"numpy": "2.2.0"}, ["numpy==1.23.5"]),
        ({"numpy": "2.2.0", "needs": ["numpy>=1.25"]}, ["numpy==1.26.4", ".pth"]),
        ({"numpy": "2.2.0", "needs": ["numpy>=2"]}, ["venv mxnet-py311", "mxnet==1.9.1 numpy==1.23.5"]),
        ({"version": "3.12.1"}, [".pth"]),
        ({"version": "3.12.1", "numpy": "2.2.0"}, ["numpy==1.26.4", ".pth"]),
        ({"version": "3.13.0", "numpy": "2.2.0"}, ["venv mxnet-py311", "mxnet==1.9.1 numpy==1.23.5"]),
    ],
)
def test_the_numpy_cure_is_the_least_change_that_suits_every_package(given, steps):
    lines = commands(python.numpy_remedies(facts(**given))[0]).splitlines()
    assert len(lines) == len(steps) and all(map(str.endswith, lines, steps)), lines


@pytest.mark.parametrize("platform", ["linux aarch64", "aarch64", "win32", "win32 AMD64", "darwin arm64"])
def test_the_64_bit_wheel_is_offered_only_where_there_is_one(platform):
    advice = said(*sizes.int32_remedies({"python": {"platform": platform}}))
    assert "2.0.0b1" not in advice and "-DUSE_INT64_TENSOR_SIZE=ON" in advice


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, "\npython -m pip install mxnet==2.0.0b1 numpy==1.23.5"),
        (
            {"version": "3.12.1"},
            "\npython -m pip install mxnet==2.0.0b1 numpy==1.26.4 'setuptools>=60'\necho",
        ),
        ({"version": "3.13.0"}, "\nmxnet2-py311/bin/python -m pip install mxnet==2.0.0b1 numpy==1.23.5"),
        ({"needs": ["mxnet<2"]}, "\nmxnet2-py311/bin/python -m pip install mxnet==2.0.0b1 numpy==1.23.5"),
    ],
)
def test_the_64_bit_wheel_comes_with_a_numpy_that_fits_and_breaks_no_toolkit(given, expected):
    assert expected in said(*sizes.overflow_remedies(facts(**given)))


def test_the_64_bit_wheel_does_not_take_a_later_graphviz_away():
    assert "numpy==1.23.5 --no-deps" in commands(*sizes.overflow_remedies(facts(needs=["graphviz>=0.20"])))


def test_a_wheel_that_was_copied_from_another_platform_is_not_advised_again():
    given = facts("3.13.0", "linux aarch64")
    given["mxnet"]["distributions"] = [{"name": "mxnet", "version": "2.0.0b1"}]
    assert commands(wheels.first_install(given)).endswith("mxnet==1.9.1 numpy==1.23.5")


@pytest.mark.parametrize(
    ("log", "never"),
    [
        ("/usr/lib/aarch64-linux-gnu/libc.so.6", "2.0.0b1"),
        ('File "C:\\Python38\\lib\\site-packages\\mxnet\\base.py", line 246, in check_call', "2.0.0b1"),
        ('File "/env/lib/python3.12/site-packages/mxnet/base.py", line 246, in check_call', "numpy==1.23"),
    ],
)
def test_a_log_that_tells_its_platform_gets_nothing_that_cannot_be_installed_there(cli, log, never):
    error = (
        "mxnet.base.MXNetError: Check failed: shape.Size() < (int64_t{1} << 31) - 1 (4000000000 vs. "
        "2147483647) : [CheckAndAlloc] Size of tensor you are trying to allocate is larger than 2^31 "
        "elements. Please build with flag USE_INT64_TENSOR_SIZE=1"
    )

    advice = cli("explain", "--format=json", "-", input=f"{log}\n{error}").stdout
    assert "-DUSE_INT64_TENSOR_SIZE=ON" in advice and never not in advice


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("win32 AMD64", "pip install --no-deps mxnet==1.7.0.post2"),
        ("linux aarch64", "Arm Performance Libraries"),
        ("darwin x86_64", "mxnet==1.9.1"),
        ("darwin arm64", "No MXNet wheel was published for macOS on aarch64"),
        ("linux ppc64le", "No MXNet wheel was published for Linux on ppc64le"),
    ],
)
@pytest.mark.parametrize("version", ["3.10.4", "3.13.0"])
def test_a_first_install_names_a_wheel_that_the_platform_has(platform, expected, version):
    assert expected in said(wheels.first_install(facts(version, platform, numpy=None)))


def test_the_aarch64_wheels_libraries_come_from_arm():
    (remedy,) = libraries.library_remedies({}, ["libarmpl_lp64_mp.so", "libamath.so", "libastring.so"])
    assert remedy.text.startswith("Install Arm Performance Libraries")


@pytest.mark.parametrize(
    ("driver", "nvrtc", "turns_fusion_off"),
    [("12.2", "11.8.89", False), ("11.7", "11.7.99", False), ("11.4", "11.7.99", True)],
)
def test_nvidias_wheels_are_pinned_to_what_the_driver_runs(driver, nvrtc, turns_fusion_off):
    given = facts(gpu_driver={"cuda_version": driver})
    advice = commands(*libraries.library_remedies(given, ["libnvrtc.so.11.2"]))
    assert f"nvidia-cuda-nvrtc-cu11=={nvrtc}" in advice
    assert ("export MXNET_USE_FUSION=0" in advice) is turns_fusion_off


def test_nvidias_wheels_do_not_overwrite_those_of_another_framework():
    given = facts(needs=["nvidia-cudnn-cu12==9.1.0.70"])
    given["python"]["prefix"] = "/env"
    install, export = commands(*libraries.library_remedies(given, ["libcudnn.so.8"])).splitlines()
    assert "--target /env/mxnet-cuda " in install and "=/env/mxnet-cuda/nvidia/cudnn/lib" in export


def test_no_cuda_11_wheel_is_advised_to_a_cuda_10_driver():
    (remedy,) = libraries.library_remedies(facts(gpu_driver={"cuda_version": "10.2"}), ["libcudart.so.11.0"])
    assert remedy.text.startswith("Upgrade the NVIDIA driver") and not remedy.commands


@pytest.mark.parametrize(
    ("release", "tools"), [("1.4.1", []), ("1.5.1", ["cmake", "make"]), ("2.0.0b1", ["cmake"])]
)
def test_the_int64_option_is_given_for_the_build_systems_that_have_it(release, tools):
    assert [command[0] for command in building.with_int64(facts(mxnet=release)).commands] == tools


@pytest.mark.parametrize(
    ("release", "capabilities", "option"),
    [
        ("1.9.1", ["9.0", "8.6"], "-DMXNET_CUDA_ARCH=8.6;9.0"),
        ("1.9.1", ["10.0"], "-DMXNET_CUDA_ARCH=9.0+PTX"),
        ("2.0.0b1", ["12.0", "9.0", "8.0"], "-DMXNET_CUDA_ARCH=8.0;9.0+PTX"),
        ("1.6.0", ["8.0"], "-DMXNET_CUDA_ARCH=7.5+PTX"),
        ("1.5.1", ["7.5"], "-DCUDA_ARCH_LIST=7.5"),
    ],
)
def test_the_architecture_option_is_one_that_the_release_configures_with(release, capabilities, option):
    assert option in building.for_gpus(facts(mxnet=release), capabilities).commands[0]

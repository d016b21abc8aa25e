from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    """That of the repository."""
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def saxpy_text(root):
    """y = a x + y for gfx942. Its arguments are y, x, a and the count."""
    return (root / "scenarios/examples/compiled/saxpy-gfx942.s").read_text()


@pytest.fixture(scope="session")
def add_text(root):
    """Adds the word at its second argument to that at its first, on gfx950. It has no metadata."""
    return (root / "sim/tests/kernels/add.s").read_text()


@pytest.fixture(autouse=True, scope="session")
def quiet_triton():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
        yield

import pytest

from cldssm.compiled.jit import source_key

SOURCES = {
    "members/kernel.py": "from cldssm.time import periods\nfrom cldssm.sizes import (\n    BINS,\n)\n",
    "time/periods.py": "from cldssm import limits\n",
    "sizes.py": "BINS = 3\n",
    "limits.py": "MOST = 5\n",
    "unrelated.py": "",
}


def key_after_changing(folder, changed):
    for name, text in SOURCES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "MORE = 1\n" * (name == changed))
    return source_key(folder / "members/kernel.py", folder)


@pytest.mark.parametrize("changed", SOURCES)
def test_the_key_covers_exactly_what_a_kernel_imports(tmp_path, changed):
    same = key_after_changing(tmp_path / "before", None) == key_after_changing(tmp_path / "after", changed)
    assert same == (changed == "unrelated.py")

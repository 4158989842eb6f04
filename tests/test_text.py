from rich.cells import cell_len

from coterie._text import printable, shorten


def test_control_codes_are_spelt_out():
    assert printable("a\x1b[2J\n\u202eb 体重") == "a\\x1b[2J\\n\\u202eb 体重"


def test_shortening_counts_cells_and_keeps_both_ends():
    assert shorten("satisfaction_with_service_q17", 15) == "satisfac..._q17"
    assert all(cell_len(shorten("体重" * 20, width)) <= width for width in range(6, 30))

from tests.study.kills import kill_repeatedly


def test_a_killed_program_loses_nothing_that_it_reported_as_saved(tmp_path):
    assert kill_repeatedly(tmp_path, times=5).total() == 5

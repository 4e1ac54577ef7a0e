import os
import threading
import time

import pytest

from codifference.support.errors import ToolError
from codifference.support.threads import for_each
from codifference.support.tools import run_tool


def test_results_keep_their_order(tmp_path):
    def echo(word):
        return run_tool(["echo", word], cwd=tmp_path).stdout

    assert for_each(echo, ["a", "b"]) == ["a\n", "b\n"]


@pytest.mark.parametrize("failing_first", [True, False])
def test_a_failure_stops_the_tools_beside_it(tmp_path, failing_first):
    record = tmp_path / "pid"

    def work(failing):
        if not failing:
            run_tool(["sh", "-c", "echo $$ > new; mv new pid; exec sleep 1000000"], cwd=tmp_path)
        while not record.exists():
            time.sleep(0.01)
        raise ToolError("the first")

    with pytest.raises(ToolError, match="the first"):
        for_each(work, [failing_first, not failing_first], jobs=2)
    with pytest.raises(ProcessLookupError):
        os.kill(int(record.read_text()), 0)


@pytest.mark.parametrize("failing_first", [True, False])
def test_a_tool_that_starts_after_the_failure_is_stopped_too(tmp_path, failing_first):
    together = threading.Barrier(2)

    def work(failing):
        together.wait()
        if failing:
            raise ToolError("the first")
        time.sleep(0.1)
        ended.append(run_tool(["sleep", "1000000"], cwd=tmp_path))

    ended = []
    with pytest.raises(ToolError, match="the first"):
        for_each(work, [failing_first, not failing_first], jobs=2)
    assert not ended

"""A run that an earlier release left half done can be taken up."""

import pytest

from tests.support.plans import relabelled
from webhook.errors import UserError
from webhook.kube.merging import merged
from webhook.plan import marks

FORMAT_1 = (
    '{"origin":"a","goal":"b","spared":["nvidia.com/gpu"],"repartitions":true,"reoffers":true,"awaits_text":true,'
    '"holds_driver":true,"old_repositories":["c"],"is_started":true,"is_cordoned":true,"is_triggered":true}'
)


def mark_of(text):
    return marks.of(merged(relabelled(), {"metadata": {"annotations": {"hwadmit.io/apply": text}}}))


def test_the_first_format_is_read_whole():
    assert mark_of(FORMAT_1).text == FORMAT_1


@pytest.mark.parametrize("text", ["{", "[]", '{"origin": 1}'])
def test_a_damaged_mark_is_named(text):
    with pytest.raises(UserError, match=r"annotation `hwadmit\.io/apply` of node `n1` is damaged"):
        mark_of(text)

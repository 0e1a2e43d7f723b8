import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ramd.messages.requests import REQUESTS, RefusalError, Request
from ramd.messages.wire import decode_request, encode_answer

json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
field_names = st.sampled_from(["transaction", "x", "y", "action", "episodes", "settings", "label"])
payloads = st.binary() | st.dictionaries(field_names, json_values).map(
    lambda d: json.dumps(d).encode()
)


@given(st.sampled_from(list(REQUESTS)), payloads)
def test_any_payload_decodes_to_a_request_or_to_an_answer_in_strict_json(name, payload):
    request, transaction = decode_request(name, payload, retained=False)
    assert isinstance(request, Request | RefusalError)
    answer = request if isinstance(request, RefusalError) else {}
    json.loads(encode_answer(answer, transaction), parse_constant=pytest.fail)

from dataclasses import replace

from uavdemo.data.sources import Source
from uavdemo.ui.compare import picture
from uavdemo.ui.compare.state import CompareState, Setup, Subject
from uavdemo.ui.settings import Settings


def test_opening_explain_hands_over_only_what_the_visitor_newly_asked_for(detectors, scene):
    state = CompareState()

    def hands_over(**view):
        state.view = replace(state.view, **view)
        return bool(picture.for_explain_if_new(state))

    picture.show(Settings(), state, Setup(), Subject(Source(scene, "scene")))
    assert hands_over(object_id=1)
    assert not hands_over(slider=0.95, object_id=None)  # the chosen box fell under the threshold
    picture.restore(Settings(), state)
    assert not hands_over()
    assert hands_over(slider=0.2, object_id=2)
    picture.show(Settings(), state, Setup(size=640))
    assert hands_over()

"""Each kind of task scores a better attempt higher, so that a search can climb it."""

from itertools import accumulate

from scores import rising, trials


def test_a_push_scores_for_reaching_and_for_each_part_of_the_way():
    there = 'x, y, _ = locate("red cube").block.centre_m\n'
    pushed = 'push("red cube", "green mat")'
    carried = 'pick("red cube")\nplace(on="green mat")'
    (cut_short,) = trials("arm-push", pushed, timeout_s=8)
    still, near, lifted, done = trials("arm-push", "wait(0.1)", there + "move([x, y, 0.07])", carried, pushed)
    assert rising([still, near, cut_short, done]) and rising([lifted, done])


def test_a_tower_scores_for_each_cube_that_is_taken_and_placed():
    lines = ["wait(0.1)", 'pick("green cube")', 'place(on="blue cube")', 'pick("red cube")']
    lines.append('place(on="green cube")')
    assert rising(trials("arm-stack", *accumulate(lines, "{}\n{}".format)))


def test_a_base_scores_for_nearing_its_room():
    sources = ("drive_by(-0.3)", "wait(0.1)", "drive_by(0.5)", 'go_to("kitchen")')
    assert rising(trials("kitchen", *sources, start=[2.6, 2.2, 1.57], success={"in_room": "kitchen"}))


def test_a_fetch_scores_for_the_way_there_for_taking_and_for_the_way_back():
    taken = 'take("red cube", "kitchen")\n'
    sources = (
        "wait(0.1)",
        'go_to("kitchen")',
        taken,
        taken + "go_to([4.0, 2.5])",
        'fetch("red cube", "desk", "kitchen")',
    )
    assert rising(trials("fetcher-fetch", *sources, start=[4.0, 2.5, 0]))


def test_a_weeder_scores_for_each_stretch_of_the_row():
    assert rising(trials("weeder-bed", "weed_row(1.5)", "weed_row(3)", "weed_row()"))

from keylatch.core.ownership import OwnershipTags, new_instance

OLD, NEW = new_instance("urn:old"), new_instance("urn:new")


def test_a_rename_keeps_a_holder_whichever_resource_leaves():
    both = OwnershipTags("platform/dev", (OLD,), "recipe").joined_by(NEW)
    assert both.left_by(OLD).instances == (NEW,)
    assert both.left_by(NEW).instances == (OLD,)


def test_a_replacement_takes_the_place_of_its_predecessor():
    successor = new_instance("urn:old")
    assert successor != OLD
    assert OwnershipTags("platform/dev", (OLD, NEW), "").joined_by(successor).instances == (NEW, successor)


def test_marks_survive_the_trip_through_tags():
    marks = OwnershipTags("platform/dev", (OLD, NEW), "recipe")
    assert OwnershipTags.in_tags({"owner": "someone", **marks.as_tags()}) == marks
    assert OwnershipTags.in_tags({"owner": "someone"}) is None

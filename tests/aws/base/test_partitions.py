from botocore.loaders import Loader

from keylatch.core.arns import partition_of, region_name


def test_every_region_that_botocore_knows_is_taken_and_put_in_its_partition():
    known = {
        region: partition["partition"]
        for partition in Loader().load_data("endpoints")["partitions"]
        for region in partition["regions"]
    }
    assert known["us-gov-west-1"] == "aws-us-gov"
    assert {region_name(region): partition_of(region) for region in known} == known

import pytest
import yaml

from closeknit.adapters.kubernetes.objects import kinds
from closeknit.binder.status.pod_groups import STATUS_FIELDS, GroupStatus
from closeknit.kube.client.writing import create, patch
from closeknit.kube.kinds import served
from deploy.local import objects
from deploy.local.control_plane import until

WAITS, WHOLE = GroupStatus(False, "it waits"), GroupStatus(True, running=2)


@pytest.mark.parametrize("kind", [kinds.VOLCANO_GROUP, kinds.COSCHEDULING_GROUP], ids=repr)
def test_the_real_definitions_keep_all_that_is_written(shared, control_plane, kind):
    api, file = control_plane.api, shared / "data/kubernetes/crds" / f"{kind.group}_podgroups.yaml"
    [definition] = objects.submit(api, filter(None, yaml.safe_load_all(file.read_text())))
    try:
        resource = until(lambda: served(api, [kind]))[kind]
        group = objects.made(resource.api_version, "PodGroup", "g", "default", spec={"minMember": 2})
        group = create(api, resource, group)
        part = "status" if definition["spec"]["versions"][0].get("subresources") else None
        for state in (WAITS, WHOLE):
            status = STATUS_FIELDS[kind](group, state)
            assert patch(api, resource, group, {"status": status}, part)["status"].items() >= status.items()
        assert status["phase"] == "Running"
    finally:
        api.call("DELETE", objects.resource_of(definition).path_of(definition))
        until(lambda: not served(api, [kind]))


def test_kubernetes_own_condition_stays_true_and_leaves_others_alone():
    spell = STATUS_FIELDS[kinds.NATIVE_GROUP]
    group = {"apiVersion": "scheduling.k8s.io/v1beta1", "status": {"conditions": [{"type": "Other"}]}}
    group["status"] = spell(group, WHOLE)
    assert [one["type"] for one in group["status"]["conditions"]] == ["Other", "PodGroupInitiallyScheduled"]
    assert spell(group, WAITS) == {}
